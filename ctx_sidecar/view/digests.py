"""The digests of sessions: from the index where it has them, and else from the sessions' own files."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from msgspec.structs import replace

from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.overview.contents import contents_of
from ctx_sidecar.analysis.overview.digest import Digest
from ctx_sidecar.analysis.overview.spending import digest_of
from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.prompt.counted import Accuracy
from ctx_sidecar.index.priced import PricedDigest, PriceLog
from ctx_sidecar.index.stamped import StampedStore
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sessions.open_session import OpenSession
from ctx_sidecar.sidecar import Sidecar


class _Viewed(Protocol):
    session: OpenSession | None

    def with_accuracy(self, accuracy: Accuracy) -> "_Viewed": ...
    def history(self) -> RequestHistory: ...


ViewOpener = Callable[[SessionRef], AbstractContextManager[_Viewed]]


class Digests:
    """Its methods raise SidecarError for a session that cannot be read."""

    def __init__(self, sidecar: Sidecar, store: StampedStore[PricedDigest], open_view: ViewOpener) -> None:
        self._store, self._open_view = store, open_view
        self._prices, self._basis = sidecar.catalog.price, ascii(sidecar.settings.tokenizers)

    def spending(self, info: SessionInfo) -> Digest:
        """It may lack its `contents`, which take much longer to find."""
        return self._stored(info) or self._made(info, with_contents=False)

    def whole(self, info: SessionInfo) -> Digest:
        stored = self._stored(info)
        return stored if stored and stored.contents else self._made(info, with_contents=True)

    def _stored(self, info: SessionInfo) -> Digest | None:
        known = self._store.get(info, self._basis)
        return known.digest if known and known.holds_at(self._prices) else None

    def _made(self, info: SessionInfo, *, with_contents: bool) -> Digest:
        opened_ns, prices = time.time_ns(), PriceLog(self._prices)
        with self._open_view(info.ref) as view:
            assert view.session
            history = view.with_accuracy("cheap").history()
            digest = replace(
                digest_of(history, prices.price), contents=contents_of(history) if with_contents else None
            )
            damage = (problem.message for problem in view.session.problems if problem.kind == "damagedLine")
            digest = replace(digest, damage=next(damage, None))
            self._store.put(info, self._basis, PricedDigest(digest, prices.quotes()), view.session, opened_ns)
        return digest
