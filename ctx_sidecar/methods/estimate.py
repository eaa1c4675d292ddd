"""The size of the next request, which the server counts in the background."""

from ctx_sidecar.protocol.base import Nothing, SessionParams
from ctx_sidecar.protocol.usage import Next
from ctx_sidecar.view.session_view import SessionView


def answer(view: SessionView, params: SessionParams) -> Next | Nothing:
    used = view.next_used()
    return Nothing() if used is None else Next(used)
