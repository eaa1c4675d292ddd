"""One session file of pi or oh-my-pi."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from ctx_sidecar.core import limits
from ctx_sidecar.core.branch.entries import Ancestor, Entry
from ctx_sidecar.core.json_values import as_count, as_dict, as_name, as_time
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.files.memory import search_back
from ctx_sidecar.kernels.base import Log, Transcript
from ctx_sidecar.kernels.pi_family.entries import to_entry
from ctx_sidecar.kernels.pi_family.header import FileHeader, ancestors_of
from ctx_sidecar.kernels.pi_family.pruning import pruned_after
from ctx_sidecar.kernels.pi_family.rows import (
    BOOKKEEPING_TYPES,
    is_exit,
    kind_of,
    linear_id,
    message_of,
    typed_text,
    unknown_type,
)
from ctx_sidecar.kernels.tree import TreeNode, follow
from ctx_sidecar.kernels.unread import unread_lines
from ctx_sidecar.protocol.base import Problem

if TYPE_CHECKING:
    from ctx_sidecar.kernels.pi_family.request import PiRebuilder

_NEWEST_FORMAT = 3
_PLAIN_ID = re.compile(r"[\w-]+", re.ASCII)  # JSON has no reason to escape it


class PiTranscript(Transcript):
    def __init__(
        self, file: JsonlFile, header: FileHeader, attribute: Callable[[Prompt], Prompt], problems: Problems
    ) -> None:
        self.info = header.info
        self._file, self._header, self._attribute = file, header, attribute
        if header.format_version > _NEWEST_FORMAT:
            message = tr(
                "{path} has format version {version}, which is newer than we know",
                path=file.path,
                version=header.format_version,
            )
            problems.add("unknownFormat", message)

    def files(self) -> list[Path]:
        return [self._file.path]

    def log(self) -> Log:
        return Log(self._file, int, int)

    def close(self) -> None:
        self._file.close()

    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]:
        copied_until = self.info.started_at if self._header.copied_from else 0.0
        return (to_entry(node, fork, copied_until) for node, fork in follow(self._nodes_before, leaf_id))

    def unread_after(self, entry: Entry | None) -> Iterator[Problem]:
        start = entry.handle if entry else self._header.end
        return unread_lines(self._file, start, unknown_type, BOOKKEEPING_TYPES)

    def typed_prompts(self) -> Iterator[str]:
        for row in self._file.forward(end=limits.TITLE_REACH, containing=b'"user"'):
            if kind_of(row.data, message_of(row.data)) == "prompt":
                yield typed_text(row.data)

    def ancestors(self) -> list[Ancestor]:
        return ancestors_of(self._header)

    def is_closed(self) -> bool:
        last = next(self._file.backward(), None)
        return last is not None and is_exit(last.data)

    def sent_with(self, entry: Entry) -> Prompt:
        return self._rebuilder(entry).rebuild(islice(self._ancestry(entry), 1, None))

    def next_after(self, leaf: Entry) -> Prompt:
        return self._rebuilder(None).rebuild(self._ancestry(leaf))

    def continued(self, reply: Entry, sent: Prompt, entry: Entry, *, is_next: bool) -> Prompt | None:
        if is_next:
            return self._rebuilder(None).continued(reply, sent, self._ancestry(entry))
        return self._rebuilder(entry).continued(reply, sent, islice(self._ancestry(entry), 1, None))

    def rewritten_since(self, reply: Entry) -> str | None:
        """oh-my-pi prunes old results by writing the file anew, and marks them with the time."""
        if self.info.kernel != "omp" or not (reply.reply and reply.reply.usage):
            return None
        pruned = dict(pruned_after(self._file, reply.handle, reply.at, reply.reply.usage.input))
        lowest = min(pruned, default=reply.handle)
        causes = []
        for node in self._ancestry(reply):
            if node.row.end == reply.handle:
                snapshot = as_dict(message_of(node.row.data).get("contextSnapshot"))
                causes.append(as_count(snapshot.get("historyRewriteTokensRemoved")))
            causes += [at for offset, at in pruned.items() if node.row.offset <= offset < node.row.end]
            if node.row.offset <= lowest:
                break
        return str(max(causes)) if any(causes) else None

    def _rebuilder(self, reply: Entry | None) -> "PiRebuilder":
        from ctx_sidecar.kernels.pi_family.request import PiRebuilder

        return PiRebuilder(self._file, self._header, self._attribute, reply)

    def _ancestry(self, entry: Entry) -> Iterator[TreeNode]:
        return (node for node, _ in follow(self._nodes_before, None, entry.handle))

    def _nodes_before(self, end: int | None, naming: str | None = None) -> Iterator[TreeNode]:
        rows = self._file.backward(end, self._header.end)
        if self._header.format_version == 1:
            # The first format has no ids: each entry follows the line before it.
            for row, previous in pairwise(chain(rows, [None])):
                assert row
                yield TreeNode(linear_id(row), linear_id(previous) if previous else None, _time_of(row), row)
            return
        if naming and _PLAIN_ID.fullmatch(naming):
            rows = search_back(self._file, end, self._header.end, f'"{naming}"'.encode())
        for row in rows:
            if (entry_id := as_name(row.data.get("id"))) and "parentId" in row.data:
                yield TreeNode(entry_id, as_name(row.data["parentId"]), _time_of(row), row)


def _time_of(row: JsonRow) -> float:
    return as_time(row.data.get("timestamp"))
