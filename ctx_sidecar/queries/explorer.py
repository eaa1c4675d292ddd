"""The explorer's methods."""

from ctx_sidecar.queries.method import Method

METHODS: dict[str, Method] = {}
