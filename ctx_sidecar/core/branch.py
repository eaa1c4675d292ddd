"""The live branch: which leaf it ends at, and what it is called."""

from collections.abc import Callable, Iterator
from hashlib import blake2b
from itertools import chain, islice
from typing import Literal

from msgspec import Struct

from ctx_sidecar.core.entries import Entry, Fork, Reply
from ctx_sidecar.core.ledger import Ledger
from ctx_sidecar.core.loose import as_time
from ctx_sidecar.core.records import RequestRecord

Walk = Callable[[str | None], Iterator[Entry]]

BOOKKEEPING = ("bookkeeping", "turnEnd")
# Every query reads this many entries, which is all that most need.
_HEAD_LENGTH = 48
# How far to look for a fork in a session that was never seen before. Nobody can hold an id for it yet.
_FIRST_SEARCH_LENGTH = 256


class Lineage(Struct, frozen=True, rename="camel"):
    """Remembers that an entry lies on a branch, which spares walking back to that branch's fork."""

    entry_id: str
    at: float
    branch_id: str


class Branch:
    """Follows the transcript's own leaf, unless a later state has moved it."""

    def __init__(self, walk: Walk | None, ledger: Ledger) -> None:
        self.ledger = ledger
        self.has_transcript = walk is not None
        self._walk = walk or (lambda leaf_id: _walk_records(ledger, leaf_id))
        self._moved_to: str | None = None
        self.head = list(islice(self._walk(None), _HEAD_LENGTH))
        self.moved_at: float | None = None  # when a state moved the leaf, if one has
        self.confirmed = not self.has_transcript
        self.unknown_leaf: str | None = None  # a state names it, and the transcript does not hold it
        self._obey_state()

    def entries(self) -> Iterator[Entry]:
        """Newest first."""
        yield from self.head
        if not self.is_short:
            yield from islice(self._walk(self._moved_to), _HEAD_LENGTH, None)

    @property
    def is_short(self) -> bool:
        """Whether the head is all of it."""
        return len(self.head) < _HEAD_LENGTH

    @property
    def leaf(self) -> Entry | None:
        return next(self._past_requests(), None)

    def leaf_ids(self) -> list[str]:
        """The live leaf, then each entry that only bookkeeping separates from it."""
        if self.unknown_leaf:
            return [self.unknown_leaf]
        found = []
        for entry in self._past_requests():
            found.append(entry.id)
            if entry.kind not in BOOKKEEPING:
                break
        return found

    def name(self, session_id: str, known: Lineage | None) -> tuple[str, Lineage | None]:
        """The branch's id, which is that of its latest fork, and what to remember for the next time."""
        branch_id = self._latest_fork(session_id, known) or _branch_id(session_id, "")
        leaf = self.leaf
        # The leaf that a rewind landed on also lies on the branch that was left, so it stands for neither.
        if leaf is None or leaf.fork:
            return branch_id, known
        return branch_id, Lineage(leaf.id, leaf.at, branch_id)

    def basis(self, newest_request: RequestRecord | None) -> Literal["kernel", "transcript"]:
        """A request that names its leaf shows, as a state does, that the kernel is reporting."""
        return "kernel" if self.confirmed or (newest_request and newest_request.leaf_id) else "transcript"

    def _latest_fork(self, session_id: str, known: Lineage | None) -> str | None:
        if known is None:
            forks = (entry.fork for entry in islice(self.entries(), _FIRST_SEARCH_LENGTH) if entry.fork)
            return next((_branch_id(session_id, fork.key) for fork in forks), None)
        older: list[Entry] = []  # rows are not in strict order of time, so the search goes on a little
        for entry in self.entries():
            if entry.fork and not older:
                return _branch_id(session_id, entry.fork.key)
            if entry.id == known.entry_id:
                return known.branch_id
            if entry.at < known.at:
                older.append(entry)
            if len(older) == _HEAD_LENGTH:
                break
        # Some kernels delete what they rewind, which leaves no fork to find.
        return _branch_id(session_id, f"{older[0].id if older else None}<{known.entry_id}")

    def _past_requests(self) -> Iterator[Entry]:
        return (entry for entry in self.entries() if entry.kind != "request" or not self.has_transcript)

    def _obey_state(self) -> None:
        stated = self.ledger.stating("leaf_id").latest()
        if stated is None:
            return
        at, state = stated
        if state.leaf_id in self.leaf_ids():
            self.confirmed = True
        elif all(at > max(entry.at, entry.fork.left_at if entry.fork else 0) for entry in self.head[:1]):
            if head := list(islice(self._walk(state.leaf_id), _HEAD_LENGTH)):
                self.head, self._moved_to, self.moved_at, self.confirmed = head, state.leaf_id, at, True
            else:
                self.unknown_leaf = state.leaf_id


def _branch_id(session_id: str, fork_key: str) -> str:
    return blake2b(f"{session_id}\0{fork_key}".encode(), digest_size=6).hexdigest()


def _walk_records(ledger: Ledger, leaf_id: str | None) -> Iterator[Entry]:
    """A session made of records alone: each request follows its named parent, or else the one before it."""
    turns = chain(ledger.turns.back_from(), [(0.0, None)])
    wanted, moved = leaf_id, None
    at, record = next(turns)
    while record:
        previous_at, previous = next(turns)
        if wanted in (None, record.request_id):
            parent = record.parent_request_id if record.parent_request_id in ledger.requests else None
            forked = previous is not None and parent not in (None, previous.request_id)
            fork = Fork(f"{parent}<{previous.request_id}", previous_at) if previous and forked else None
            yield _as_entry(ledger, record, moved or fork)
            wanted, moved, leaf_id = parent, None, None
        elif leaf_id and moved is None:
            moved = Fork(f"{leaf_id}<{record.request_id}", at)
        at, record = previous_at, previous


def _as_entry(ledger: Ledger, record: RequestRecord, fork: Fork | None) -> Entry:
    ending = ledger.ending(record.request_id)
    return Entry(
        record.request_id,
        "reply" if ending else "request",
        ending.at if ending else as_time(record.at),
        model=record.model,
        reply=Reply(ending.outcome) if ending else None,
        fork=fork,
        handle=record,
    )
