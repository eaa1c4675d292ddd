"""Sessions of opencode 2: the tables `session_v2`, `session_message` and `session_part`."""
