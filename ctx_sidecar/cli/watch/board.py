"""Keeps the scene up to date: a subscription for each active session, and a watcher for who is active."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from ctx_sidecar.cli.watch.counts import Counts
from ctx_sidecar.cli.watch.roster import Roster, roster_of
from ctx_sidecar.cli.watch.scene import Scene, Watched
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import iso_time
from ctx_sidecar.journal.retention import expire_prompts
from ctx_sidecar.protocol.base import Problem, SessionRef
from ctx_sidecar.protocol.usage import DidChange, Subscribed
from ctx_sidecar.sessions.watcher import Watcher
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.subscriptions.feed import Feed
from ctx_sidecar.view.session_rows import with_usage

# Time alone changes some answers, and some file systems send no events.
_TICK_SECONDS = 15
_LONGEST_REST_SECONDS = 60
_EXPIRY_SECONDS = 600
# A listing takes longer the more sessions there are. After one, it rests for this many times as long.
_REST_PER_WORK = 10
_LONGEST_BUSY_REST_SECONDS = 3


class Board:
    def __init__(
        self, sidecar: Sidecar, folder: str | None, show: Callable[[Scene], None], *, with_filling: bool
    ) -> None:
        self._sidecar, self._folder, self._show, self._with_filling = sidecar, folder, show, with_filling
        self._loop = loop = asyncio.get_running_loop()
        self._counts = Counts(sidecar.workspace, self._show_soon)
        self._feed = Feed(sidecar, self._count_next, push=lambda _: None)  # each subscription has its own
        self._watcher = Watcher(
            lambda paths: loop.call_soon_threadsafe(self._on_files_changed, paths), is_urgent=False
        )
        self._roster = Roster([], None, [], set(), None)
        self._subscriptions: dict[SessionRef, Subscribed] = {}  # each with its latest usage
        self._updated: dict[SessionRef, str] = {}  # since the last listing
        self._refusals: list[Problem] = []
        self._is_show_due = False
        self._rested_at = 0.0
        self._listing = loop.call_later(0, self._list)
        self._every(_TICK_SECONDS, self._feed.refresh_soon)
        self._every(_EXPIRY_SECONDS, lambda: expire_prompts(sidecar.folder, sidecar.settings))

    def close(self) -> None:
        self._counts.close()

    def _every(self, seconds: float, act: Callable[[], object]) -> None:
        self._loop.call_later(seconds, act)
        self._loop.call_later(seconds, self._every, seconds, act)

    def _on_files_changed(self, paths: Collection[str]) -> None:
        self._sidecar.library.note_changes(paths)
        self._list_by(self._rested_at)

    def _list_by(self, when: float) -> None:
        if when < self._listing.when():
            self._listing.cancel()
            self._listing = self._loop.call_at(when, self._list)

    def _list(self) -> None:
        started = time.process_time()
        self._roster = roster = roster_of(self._sidecar, self._folder)
        self._updated.clear()
        self._watcher.watch(roster.folders)
        self._subscribe([member.info.ref for member in roster.members])
        rest = min(_REST_PER_WORK * (time.process_time() - started), _LONGEST_BUSY_REST_SECONDS)
        self._rested_at = self._loop.time() + rest
        self._listing = self._loop.call_later(_LONGEST_REST_SECONDS, self._list)
        if roster.ends_at:
            self._list_by(max(self._rested_at, self._loop.time() + roster.ends_at - time.time()))
        self._show_soon()

    def _subscribe(self, sessions: list[SessionRef]) -> None:
        for session in self._subscriptions.keys() - sessions:
            self._feed.unsubscribe(self._subscriptions.pop(session).subscription_id)
        self._refusals = []
        for session in sessions:
            try:
                if session not in self._subscriptions:
                    self._subscriptions[session] = self._feed.subscribe(
                        session, partial(self._on_push, session)
                    )
            except SidecarError as error:
                self._refusals.append(Problem(error.kind, f"A session is left out: {error}"))

    def _on_push(self, session: SessionRef, change: DidChange) -> None:
        self._subscriptions[session] = Subscribed(change.subscription_id, change.usage)
        with suppress(SidecarError):  # the next listing comes later than this is shown
            self._updated[session] = iso_time(self._sidecar.library.serve(session).modified)
        if "hints" in change.reasons:
            self._counts.doubt()
        self._show_soon()

    async def _count_next(self, session: SessionRef) -> int | None:
        """Not for subagents: a dozen at work would keep the count of their session waiting."""
        is_subagent = any(each.info.ref == session and each.row.depth for each in self._roster.members)
        return None if is_subagent else await self._counts.next_of(session)

    def _show_soon(self) -> None:
        """Pushes that one change causes are shown together."""
        if not self._is_show_due:
            self._is_show_due = True
            self._loop.call_soon(self._show_now)

    def _show_now(self) -> None:
        self._is_show_due = False
        sessions, filling = [], None
        for info, row in self._roster.members:
            if subscribed := self._subscriptions.get(info.ref):
                usage, is_followed = subscribed.usage, info.ref == self._roster.followed
                row = replace(row, updated_at=self._updated.get(info.ref, row.updated_at))
                sessions.append(Watched(with_usage(row, usage), usage, bool(info.title), is_followed))
                if is_followed and self._with_filling:
                    filling = self._counts.filling_of(info.ref, usage)
        problems = dict.fromkeys([*self._roster.problems, *self._refusals])
        self._show(Scene(self._folder, sessions, filling, list(problems)))
