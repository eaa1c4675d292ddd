"""The types that cross the wire, and nothing else. Their comments become the protocol's reference.

A field's comment may open with "journal only" or "required on the wire"; `ctx-sidecar schema` obeys both.
They lie in several modules so that the status line, a new process at every refresh, loads only what it uses.
"""
