"""The explorer: why a context is full, what it costs and what would help. Pure functions over `core`."""
