"""The look across sessions. Each session is boiled down to a digest (`digest.py`), and those are summed."""
