"""What runs on a worker: chains, their paid effects, and the line to the driver. No Ray in here."""
