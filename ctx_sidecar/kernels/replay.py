"""Reading a session from its first row on, and resuming where the last query stopped.

A kernel subclasses Replay to say what each row does, and ReplayedTranscript to turn rows into a request.
What is kept between queries holds entries and offsets. Text is read from the file when it is asked for.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core import limits
from ctx_sidecar.core.branch.entries import Entry, Fork, SessionInfo
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.files.checksums import Checksums
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.kernels.base import Log, Transcript, from_leaf
from ctx_sidecar.kernels.unread import UnknownType, unread_lines
from ctx_sidecar.protocol.base import Problem


class SentRow(Struct, eq=False):
    """The last row of a context. Contexts share their earlier rows, so each one costs a single link."""

    row: JsonRow  # its data is empty unless it was carried over, and is otherwise read again
    earlier: "SentRow | None"
    is_kept: bool = False  # from before the compaction that opened this context


class ReplayItem(Struct, eq=False):
    """One place in the conversation's tree."""

    id: str
    entries: list[Entry]  # oldest first; a kernel may change them when a later row says more
    number: int  # its index in `Replay.written`, and its entries' handle
    end: int  # the offset after its row
    context_before: SentRow | None
    context_after: SentRow | None
    parent: "ReplayItem | None" = None
    abandoned: "ReplayItem | None" = None  # the leaf that was left just before it was written

    def change(self, **fields: object) -> None:
        """Of its first entry."""
        self.entries[0] = replace(self.entries[0], **fields)

    def change_reply(self, **fields: object) -> None:
        if reply := self.entries[0].reply:
            self.change(reply=replace(reply, **fields))


class Replay(ABC):
    """The conversation's tree and its context, as the rows so far leave them."""

    def __init__(self) -> None:
        self.written: list[ReplayItem] = []
        self.items: dict[str, ReplayItem] = {}
        self.leaf: ReplayItem | None = None
        self.abandoned: ReplayItem | None = None  # the leaf that was left, until another item is added
        self.context: SentRow | None = None

    @abstractmethod
    def read(self, row: JsonRow) -> None:
        """Apply the file's next row, by the methods below."""

    def skip(self) -> None:  # noqa: B027 (only a kernel that counts lines needs to know)
        """The file's next line is damaged."""

    def add(self, entries: list[Entry], row: JsonRow, *, is_sent: bool = True) -> ReplayItem:
        """Put a new item after the leaf. It goes by the id of its first entry."""
        before = self.context
        if is_sent:
            self.send(row)
        item = ReplayItem(entries[0].id, entries, len(self.written), row.end, before, self.context)
        self.written.append(item)
        self.items[item.id] = item
        self.attach(item)
        return item

    def attach(self, item: ReplayItem) -> None:
        item.parent, item.abandoned = self.leaf, self.abandoned
        self.leaf, self.abandoned = item, None

    def send(self, row: JsonRow) -> None:
        """Add a row to the context: a message, or an edit to the messages before it."""
        self.context = SentRow(replace(row, data={}), self.context)

    def extend(self, row: JsonRow) -> None:
        """Add a row to the context, as a further part of the leaf."""
        self.send(row)
        if self.leaf:
            self.leaf.context_after = self.context

    def sent_since(self, earlier: SentRow | None) -> list[JsonRow]:
        """The rows that the context has gained since it was that one, oldest first."""
        rows, sent = [], self.context
        while sent and sent is not earlier:
            rows.append(sent.row)
            sent = sent.earlier
        return rows[::-1]

    def keep(self, rows: Iterable[JsonRow]) -> None:
        """Add earlier rows to a context that was just restarted."""
        for row in rows:
            self.context = SentRow(row, self.context, is_kept=True)

    def restart_context(self, carried: JsonRow | None = None) -> None:
        """Empty the context, as a compaction does. `carried` opens the new one, and is kept in memory."""
        self.context = SentRow(carried, None) if carried else None

    def move_leaf(self, item: ReplayItem | None) -> None:
        """Switch to the branch that ends at this item, or with None to the start. The context stays."""
        newest = self.abandoned or self.leaf
        self.leaf, self.abandoned = item, None if item is newest else newest

    def switch_to(self, item: ReplayItem | None) -> None:
        """Like `move_leaf`, and the context becomes what it was after that item."""
        if item is not self.leaf:
            self.move_leaf(item)
            self.context = item.context_after if item else None

    def context_start(self) -> int:
        """The offset of the earliest row that the context has gained since its restart. 0 without one."""
        start, sent = 0, self.context
        while sent and not (sent.is_kept or sent.row.data):
            start, sent = sent.row.offset, sent.earlier
        return start

    def branch(self) -> Iterator[ReplayItem]:
        """Newest first."""
        return _ancestry(self.leaf)


class _Progress(NamedTuple):
    replay: Replay
    checksums: Checksums  # of the whole file, when it was read
    resume_at: int  # the offset of the first line that it has not taken in
    damaged: list[int]  # the offsets of the lines that were skipped


_PROGRESS: Lru[tuple[str, str, Path], _Progress] = Lru(16)
_Replay = TypeVar("_Replay", bound=Replay)


class ReplayedTranscript(Transcript, Generic[_Replay]):
    """Opening reads nothing. The first use checks the rows that were read before, and replays the rest."""

    def __init__(
        self, file: JsonlFile, info: SessionInfo, new_replay: Callable[[], _Replay], containing: bytes = b""
    ) -> None:
        """Where a file holds several sessions, `containing` spares parsing the rows of the others."""
        self.file, self.info, self._new_replay, self._containing = file, info, new_replay, containing
        self._key = info.kernel, info.id, file.path
        self._to_keep: _Progress | None = None

    @abstractmethod
    def rebuild(self, rows: list[JsonRow], reply: Entry | None) -> Prompt:
        """The request that these rows of a context make: the reply's, or with None the next one."""

    @cached_property
    def replay(self) -> _Replay:
        # It is out of the cache until `close`, so that no other query sees it change.
        known = _PROGRESS.pop(self._key)
        # Taken before the rows are read, so that a rewrite in between fails the next check.
        checksums = known and known.checksums.renewed(self.file, known.replay.context_start())
        if known is None or checksums is None:
            checksums = Checksums.of_nothing(self.file).reaching_back(self.file, 0)
            known = _Progress(self._new_replay(), checksums, resume_at=0, damaged=[])
        for offset in known.damaged:
            next(self.file.lines(offset), None)  # names it among this query's problems
        resume_at = known.resume_at
        for line in self.file.lines(resume_at, containing=self._containing):
            if isinstance(line, JsonRow):
                known.replay.read(line)
            else:
                known.replay.skip()
                known.damaged.extend([line.offset] if len(known.damaged) < limits.PROBLEMS else [])
            resume_at = line.end if isinstance(line, JsonRow) else line.offset + len(line.content)
        # A row without its line end could yet turn out to be the start of a damaged line.
        if resume_at and self.file.read(resume_at - 1, 1) == b"\n":
            self._to_keep = known._replace(checksums=checksums, resume_at=resume_at)
        return cast(_Replay, known.replay)

    def files(self) -> list[Path]:
        return [self.file.path]

    def close(self) -> None:
        if self._to_keep:
            _PROGRESS[self._key], self._to_keep = self._to_keep, None
        self.file.close()

    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]:
        replay = self.replay
        item = replay.items.get(leaf_id or "")
        if item and item not in replay.branch():
            return self._entries(item, replay.abandoned or replay.leaf)
        entries = self._entries(replay.leaf, replay.abandoned)
        return from_leaf(entries, leaf_id) if leaf_id else entries

    def sent_with(self, entry: Entry) -> Prompt:
        return self.rebuild(self.rows_of(self.replay.written[entry.handle].context_before), entry)

    def next_after(self, leaf: Entry) -> Prompt:
        item = None if leaf.handle is None else self.replay.written[leaf.handle]
        context = item.context_after if item and item is not self.replay.leaf else self.replay.context
        return self.rebuild(self.rows_of(context), None)

    def end_of(self, entry: Entry | None) -> int:
        """The offset after the entry's row. 0 for None, and for the session's start."""
        return 0 if entry is None or entry.handle is None else self.replay.written[entry.handle].end

    def rows_of(self, context: SentRow | None) -> list[JsonRow]:
        """Oldest first."""
        rows: list[JsonRow] = []
        while context:
            row, context = context.row, context.earlier
            rows += [row] if row.data else self.file.forward(row.offset, row.end)
        return rows[::-1]

    def _entries(self, leaf: ReplayItem | None, abandoned: ReplayItem | None) -> Iterator[Entry]:
        landing = self._fork(leaf, abandoned)
        if leaf is None and landing:
            yield Entry(self.info.id, "bookkeeping", self.info.started_at, fork=landing)
        for item in _ancestry(leaf):
            for entry in reversed(item.entries):
                opened = self._fork(item.parent, item.abandoned) if entry is item.entries[0] else None
                yield replace(entry, fork=landing or opened, handle=item.number)
                landing = None

    def _fork(self, landing: ReplayItem | None, abandoned: ReplayItem | None) -> Fork | None:
        landing_id = landing.entries[-1].id if landing else self.info.id
        return Fork.between(landing_id, abandoned.id, abandoned.entries[0].at) if abandoned else None


class AppendedTranscript(ReplayedTranscript[_Replay]):
    """For a kernel whose later rows change only its newest entries, so that the history index can go on."""

    unknown_type: UnknownType

    def unread_after(self, entry: Entry | None) -> Iterator[Problem]:
        return unread_lines(self.file, self.end_of(entry), self.unknown_type)

    def log(self) -> Log:
        return Log(self.file, int, self._offset_of)

    def _offset_of(self, handle: int | None) -> int:
        """The index may ask about a file that has since been replaced by a shorter one."""
        written = self.replay.written
        return written[handle].end if handle is not None and handle < len(written) else 0


def _ancestry(item: ReplayItem | None) -> Iterator[ReplayItem]:
    while item:
        yield item
        item = item.parent
