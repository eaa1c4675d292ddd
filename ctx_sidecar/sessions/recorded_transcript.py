"""The transcript of a session that only records tell of: its agent has no reader, or its file is gone."""

from collections.abc import Iterator
from pathlib import Path

from ctx_sidecar.core.branch.entries import Entry, SessionInfo
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.branch.recorded_branch import walk_records
from ctx_sidecar.core.prompt.content import Prompt, unknown_prompt
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.kernels.base import Transcript
from ctx_sidecar.protocol.base import Problem


class RecordedTranscript(Transcript):
    holds_messages = False

    def __init__(self, info: SessionInfo, records: RecordIndex) -> None:
        self.info, self._records = info, records

    def files(self) -> list[Path]:
        return [Path(self.info.path)] if self.info.path else []

    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]:
        return walk_records(self._records, leaf_id)

    def sent_with(self, entry: Entry) -> Prompt:
        return unknown_prompt(tr("There is no transcript"))

    def next_after(self, leaf: Entry) -> Prompt:
        return self.sent_with(leaf)

    def unread_after(self, entry: Entry | None) -> Iterator[Problem]:
        return iter(())

    def close(self) -> None:
        pass
