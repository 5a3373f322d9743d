"""Memory methods, one to a file. They know nothing of Ray, SDKs, storage or answer keys."""
