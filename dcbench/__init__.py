"""Find out whether test-time memory helps a language model."""
