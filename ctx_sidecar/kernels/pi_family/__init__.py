"""pi, and oh-my-pi, which grew out of it. They share a session format and an extension API."""
