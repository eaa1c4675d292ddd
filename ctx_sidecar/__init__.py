"""How full a coding agent's context is, and what fills it."""
