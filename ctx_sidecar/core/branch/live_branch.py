"""The live branch: the entries from its leaf back, where the transcript or a later state puts that leaf."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Protocol

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.branch.record_index import SAME_CLOCK, RecordIndex
from ctx_sidecar.protocol.base import Problem
from ctx_sidecar.protocol.records import StateRecord

BOOKKEEPING = ("bookkeeping", "turnEnd")
# The rules go over the newest entries several times, so this many are kept once they are read.
HEAD_LENGTH = 48


class EntrySource(Protocol):
    """What the rules ask of a transcript. `kernels.base.Transcript` describes each method."""

    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]: ...
    def unread_after(self, entry: Entry | None) -> Iterator[Problem]: ...
    def rewritten_since(self, reply: Entry) -> str | None: ...
    def asked_as(self, entry: Entry) -> str | None: ...
    def configured_window(self, entry: Entry) -> int | None: ...


class Branch:
    """Follows the transcript's own leaf, unless a later state has moved it."""

    def __init__(
        self, transcript: EntrySource, records: RecordIndex, written_at: Callable[[], float]
    ) -> None:
        self.transcript, self.records = transcript, records
        self.moved_at: float | None = None  # when a state moved the leaf, if one has
        self.stated_leaf: str | None = None  # the leaf of a state that still holds
        self.is_leaf_unknown = False  # the transcript does not hold that leaf
        self._written_at = written_at  # the transcript's last change, on this machine's clock
        self._leaf_id: str | None = None
        self._unread, self._head = self.transcript.walk(), list[Entry]()
        self._models: dict[float, list[str]] = {}
        self._obey_state()

    def entries(self) -> Iterator[Entry]:
        """Newest first. Nothing is read before it is asked for."""
        for place in range(HEAD_LENGTH):
            if place == len(self._head):
                self._head.extend(islice(self._unread, 1))
            if place == len(self._head):
                return
            yield self._head[place]
        yield from islice(self.transcript.walk(self._leaf_id), HEAD_LENGTH, None)

    def forget_head(self) -> None:
        """From now on the newest entries are read again."""
        self._unread, self._head = self.transcript.walk(self._leaf_id), []

    def head(self) -> Iterator[Entry]:
        return islice(self.entries(), HEAD_LENGTH)

    @property
    def leaf(self) -> Entry | None:
        return next(self._past_requests(), None)

    @property
    def own_leaf(self) -> Entry | None:
        """The transcript's newest entry, wherever a state has put the leaf."""
        return next(self.transcript.walk(), None)

    def leaf_ids(self) -> list[str]:
        """The live leaf, then each other id that stands for the same place."""
        if self.stated_leaf and self.is_leaf_unknown:
            return [self.stated_leaf]
        found = []
        for entry in self._past_requests():
            found.append(entry.id)
            if entry.kind not in BOOKKEEPING:
                break
        return found

    def entry_named_by(self, state: StateRecord) -> str | None:
        """The id of the entry that the state calls the leaf, if it names one."""
        return state.leaf_id

    def awaits_reply_to(self, exchange: Exchange) -> bool:
        """A hook tells of the usage first. Only the transcript's reply shows whether tools follow."""
        return exchange.entry is None and exchange.outcome == "complete"

    def has_unlisted_turn_after(self, moment: float) -> bool:
        """Whether a turn is known of that has no entry. A transcript has an entry for each."""
        return False

    @property
    def is_confirmed(self) -> bool:
        """Whether the kernel itself has said where the leaf is."""
        return bool(self.stated_leaf) and not self.is_leaf_unknown

    def left_model(self) -> Entry | None:
        """The last entry that named a model on the branch that a state has left. A move keeps the model."""
        return (
            next((entry for entry in self.transcript.walk() if entry.model), None) if self.moved_at else None
        )

    def model_at(self, at: float) -> str | None:
        """The model in force at that time, or else the first one that was used."""
        return next(iter(self.model_names_at(at)), None)

    def model_names_at(self, at: float) -> list[str]:
        """That model's name, and the one that it was asked by if a gateway answered under another."""
        if at not in self._models:
            stated, found = self.records.stating("model").latest(at), None
            for entry in self.entries():
                if stated and stated.at >= entry.at:
                    break
                found = entry if entry.model else found
                if entry.model and entry.at <= at:
                    stated = None
                    break
            asked = found.reply.requested_model if found and found.reply else None
            names = [stated.record.model] if stated else [found.model if found else None, asked]
            self._models[at] = list(filter(None, names))
        return self._models[at]

    def was_written_after(self, moment: float) -> bool:
        """Whether the transcript gained an entry after this time, and keeps to this machine's clock."""
        written_at = self._written_at()
        newest = self.own_leaf if written_at > moment else None
        return newest is not None and moment < newest.at <= written_at + SAME_CLOCK

    def _past_requests(self) -> Iterator[Entry]:
        return (entry for entry in self.entries() if entry.kind != "request")

    def _obey_state(self) -> None:
        stated = self.records.stating("leaf_id").latest()
        if stated is None:
            return
        at, leaf_id = stated.at, stated.record.leaf_id
        is_live_leaf = leaf_id in self.leaf_ids()
        is_misdated = self.records.is_ahead(stated.record) and self.was_written_after(
            self.records.arrival_of(stated.record)
        )
        if not is_live_leaf and (is_misdated or self._is_overtaken(at, leaf_id)):
            return
        self.stated_leaf = leaf_id
        if is_live_leaf:
            return
        entries = self.transcript.walk(leaf_id)
        landed = next(entries, None)
        if landed is None:
            self.is_leaf_unknown = self.entry_named_by(stated.record) is not None
        elif landed != self.leaf:
            self._leaf_id, self._unread, self._head, self.moved_at = leaf_id, entries, [landed], at

    def _is_overtaken(self, at: float, leaf_id: str | None) -> bool:
        """Whether the transcript has been written to since a state that named this leaf."""
        for entry in self.head():
            written_at = max(entry.at, entry.fork.left_at if entry.fork else 0.0)
            if written_at > at or entry.id == leaf_id:
                # Met among the entries of the state's own millisecond, it is what they grew from.
                return True
            if written_at < at:
                break
        return False
