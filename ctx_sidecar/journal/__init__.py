"""The sidecar's own files: records, and the request bodies that they point to. See docs/storage.md."""
