"""Results on disk: a journal that takes every write, and the Parquet files it turns into."""
