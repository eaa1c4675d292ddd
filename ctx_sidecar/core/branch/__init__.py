"""From a session's entries and records to its live branch, its sample, and whether that is stale."""
