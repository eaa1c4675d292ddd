"""The tap between an Agent Client Protocol editor and its agent. docs/acp.md says what it does."""
