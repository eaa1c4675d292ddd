"""Sessions of opencode 1.x: the tables `session`, `message` and `part`."""
