"""Which session each transcript holds, on disk, so that a new process lists them without opening any."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.files.data_folder import DataFolder
from ctx_sidecar.files.folders import comparable
from ctx_sidecar.files.stamps import settled_before, stamp
from ctx_sidecar.index.store import BUILD, read_sealed, write_sealed
from ctx_sidecar.kernels.base import Environment, Kernel
from ctx_sidecar.sessions.discovery import Candidate, Described, Discovery

_SUFFIX = ".card"
_MOST_WARM = 50_000
# One that is still being written would only be written again.
_QUIET_SECONDS = 60


class _Card(Struct, frozen=True):
    basis: str
    info: SessionInfo
    subagents: list[SessionInfo] | None = None  # those in the same file; None until they have been sought


class CardedDiscovery(Discovery):
    """A card is named `<session key>.<key of its place>.card`, so it can be found by either."""

    def __init__(self, environment: Environment, folder: DataFolder) -> None:
        super().__init__(environment, folder)
        self._cards = Lru[str, _Card](_MOST_WARM)

    def examine(self, candidate: Candidate) -> Described | None:
        card = self._card_of(candidate)
        if card is None:
            return super().examine(candidate)
        return Described(card.info, comparable(card.info.cwd) if card.info.cwd else None)

    def subagents_in(self, candidate: Candidate) -> Iterable[SessionInfo]:
        card = self._card_of(candidate)
        if card and card.subagents is not None:
            return card.subagents
        subagents = list(super().subagents_in(candidate))
        if card:
            self._keep(candidate, replace(card, subagents=subagents))
        return subagents

    def _card_of(self, candidate: Candidate) -> _Card | None:
        """None for our own files, and for one that is no session or has only just changed."""
        if not isinstance(candidate.holder, Kernel):
            return None
        # Where a file holds several sessions, the location has the time of this one's last change.
        found = None if candidate.location.session_id else stamp(candidate.location.path)
        if not settled_before([found], time.time_ns()):
            return None
        place, basis = _place_key(candidate), ascii((BUILD, *candidate.location, found))
        card = self._cards.get(place)
        if card is None and (name := self._stored.get(place)):
            card = read_sealed(self._folder.index / name, _Card)
        if card and card.basis == basis:
            self._cards[place] = card
            return card
        described = super().examine(candidate)
        return self._keep(candidate, _Card(basis, described.info)) if described else None

    def _keep(self, candidate: Candidate, card: _Card) -> _Card:
        place = _place_key(candidate)
        self._cards[place] = card
        if candidate.modified < time.time() - _QUIET_SECONDS:
            path = self._folder.index_of(card.info.kernel, card.info.id).with_suffix(f".{place}{_SUFFIX}")
            write_sealed(self._folder, path, card)
        return card

    @cached_property
    def _stored(self) -> dict[str, str]:
        """The cards' file names, by the keys of their places."""
        with suppress(OSError):
            names = os.listdir(self._folder.index)
            return {name.split(".")[-2]: name for name in names if name.endswith(_SUFFIX)}
        return {}


def _place_key(candidate: Candidate) -> str:
    kernel = candidate.holder.name if isinstance(candidate.holder, Kernel) else candidate.holder
    place = ascii((kernel, candidate.location.path, candidate.location.session_id))
    return sha256(place.encode()).hexdigest()[:16]
