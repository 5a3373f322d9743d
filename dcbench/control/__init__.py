"""What the driver decides for all workers at once: who may call, what it may cost, where a shard runs."""
