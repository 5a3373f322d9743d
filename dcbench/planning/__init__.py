"""From a config file to the shards that it means, checked before anything is spent."""
