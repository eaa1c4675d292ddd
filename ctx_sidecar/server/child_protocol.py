"""What the server and its child say to each other: JSON-RPC in LSP's frames, one request at a time."""

from msgspec import Struct

from ctx_sidecar.core.json_values import Json
from ctx_sidecar.protocol.base import Problem

CANCEL, PROGRESS = "$/cancelRequest", "$/progress"


class ChildParams(Struct, frozen=True):
    """The params of every request to the child."""

    params: Json  # the client's, with the session that the server chose
    workspace: str | None
    overrides: Json  # the editor's settings
    revision: int = 0
    doubts: list[Problem] = []


def result_opening(request_id: int) -> bytes:
    """How a result's message begins. The server cuts it off, and passes the result on without parsing it."""
    return b'{"jsonrpc":"2.0","id":%d,"result":' % request_id
