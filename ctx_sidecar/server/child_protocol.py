"""What the server and its child say to each other: JSON-RPC in LSP's frames."""

import re
from typing import Any

from msgspec import Struct

from ctx_sidecar.core.json_values import Json
from ctx_sidecar.protocol.base import Problem

CANCEL, PROGRESS = "$/cancelRequest", "$/progress"
# How a result's message begins. The server cuts this off, and passes the result on without parsing it.
RESULT_OPENING = re.compile(rb'\{"jsonrpc":"2\.0","id":(\d+),"result":')


class ChildParams(Struct, frozen=True):
    """The params of every request to the child."""

    params: Any  # the client's, with the session that the server chose
    workspace: str | None
    overrides: Json  # the editor's settings
    locale: str | None = None  # the editor's; with None the words are English, whatever the settings say
    revision: int = 0
    doubts: list[Problem] = []
