"""A PostgreSQL server that stations share, and the cache that each of them keeps."""
