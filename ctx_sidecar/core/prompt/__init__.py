"""From a request's blocks to its counted parts, and from a measured request to the next one."""
