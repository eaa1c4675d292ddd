"""The words that every screen shares."""
