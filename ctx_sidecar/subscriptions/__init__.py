"""Usage over time: revisions, pushes to subscribers, and `next` counted in the background."""
