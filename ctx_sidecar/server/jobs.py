"""What the server and its child process say to each other.

The child takes one job a line. For each it writes any number of `progress DONE TOTAL` lines, then `result N`,
`error N` or `cancelled 0`, followed by N bytes of JSON. The line `cancel` asks it to give up the job at hand.
"""

from msgspec import Struct

from ctx_sidecar.core.json_values import Json
from ctx_sidecar.protocol.base import Problem

# Only their names are here, which keeps their code out of the server's start and memory.
SLOW_METHOD_NAMES = (
    "context/breakdown",
    "context/check",
    "context/diff",
    "context/find",
    "context/findings",
    "context/panel",
    "context/partText",
    "context/timeline",
)
ESTIMATE = "estimate"
MARKDOWN = "markdown"
CANCEL = b"cancel\n"


class Job(Struct, frozen=True):
    method: str
    params: Json
    workspace: str | None
    overrides: Json  # the editor's settings
    revision: int
    doubts: list[Problem] = []
