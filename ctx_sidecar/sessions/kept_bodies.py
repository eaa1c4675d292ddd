"""The latest recorded requests as they were read, since each turn asks for them again."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.core.prefixes import shared_length
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.protocol.records import RequestRecord, SourceHint

# The measured request, and the one before it, which the panel compares it with.
_MOST_KEPT = 2


class ReadBody(NamedTuple):
    record: RequestRecord
    prompt: Prompt
    hints: list[SourceHint]  # those that were recorded with it
    rebuilt: Prompt | None  # what it was annotated from


class KeptBodies:
    def __init__(self, kept: Sequence[ReadBody] = ()) -> None:
        self.kept = list(kept)  # newest first

    def find(self, record: RequestRecord, rebuilt: Prompt | None) -> ReadBody | None:
        return next((body for body in self.kept if (body.record, body.rebuilt) == (record, rebuilt)), None)

    def keep(self, body: ReadBody) -> ReadBody:
        """Returns it with the newest one's blocks where they are equal, so that their text is held once."""
        earlier, blocks = self.kept[0].prompt.blocks if self.kept else [], body.prompt.blocks
        shared = shared_length(earlier, blocks)
        body = body._replace(prompt=replace(body.prompt, blocks=earlier[:shared] + blocks[shared:]))
        others = [each for each in self.kept if each.record != body.record]
        self.kept = sorted([body, *others], key=lambda each: -as_time(each.record.at))[:_MOST_KEPT]
        return body
