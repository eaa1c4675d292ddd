"""The explorer's answers, drawn for a terminal."""
