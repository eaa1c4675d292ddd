"""One connection's view of usage: its revisions, and the subscriptions that it is pushed to."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.text.display import titled
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.log import as_refusal, unexpected
from ctx_sidecar.protocol.base import Expect, Problem, SessionRef
from ctx_sidecar.protocol.usage import DidChange, Subscribed, Usage
from ctx_sidecar.sessions.watcher import Watcher
from ctx_sidecar.sidecar import Observation, Sidecar
from ctx_sidecar.subscriptions.estimates import Estimates
from ctx_sidecar.subscriptions.push_reasons import reasons_between


class _Subscription(Struct):
    session: SessionRef
    deliver: Callable[[DidChange], None]
    observation: Observation  # the last one that could be made
    usage: Usage  # the last one that was sent
    events: dict[str, str]
    with_title: bool


class Feed:
    def __init__(
        self,
        sidecar: Sidecar,
        count_next: Callable[[SessionRef], Awaitable[int | None]],
        push: Callable[[DidChange], None],
    ) -> None:
        self._sidecar, self._push = sidecar, push
        self._estimates = Estimates(count_next, self.refresh_soon)
        self._subscriptions: dict[str, _Subscription] = {}
        self._ids = count(1)
        self._revisions = count(1)
        self._last_answers = Lru[object, tuple[object, int]](limits.SUBSCRIPTIONS * 4)
        self._refresh_is_due = False
        loop = asyncio.get_running_loop()
        self._watcher = Watcher(lambda paths: loop.call_soon_threadsafe(self._on_files_changed, paths))

    def usage(self, session: SessionRef | None, expect: Expect | None, *, with_title: bool = False) -> Usage:
        return self.usage_of(self._sidecar.observe(session, expect), with_title=with_title)

    def usage_of(self, observation: Observation, *, with_title: bool = False) -> Usage:
        reading, failure = observation.reading, self._watcher.failure
        next_used, outgrown = self._estimates.of(reading, self._sidecar.settings) if reading else (None, 0)
        polling = (
            [
                Problem(
                    "polling", tr("Files cannot be watched, so they are polled: {failure}", failure=failure)
                )
            ]
            if failure
            else []
        )
        usage = self._sidecar.usage_of(observation, next_used, *polling, outgrown_estimate=outgrown)
        key = (reading.info.kernel, reading.info.id) if reading else None
        # A breakdown can change while usage does not: by a snapshot, hints, or an edit of the transcript.
        unseen = reading and (reading.assessment.snapshot_at, reading.transcript_stamps)
        answer = (usage, unseen, _hint_records(observation))
        known = self._last_answers.get(key)
        if known is None or known[0] != answer:
            known = self._last_answers[key] = answer, next(self._revisions)
        # The title comes after the revision, which is the same for those who ask for it and those who do not.
        if with_title and reading:
            name = self._sidecar.name_of(reading, with_title=True)
            usage = replace(usage, display=titled(usage.display, name))
        return replace(usage, revision=known[1])

    def subscribe(
        self,
        session: SessionRef | None,
        deliver: Callable[[DidChange], None] | None = None,
        *,
        with_title: bool = False,
    ) -> Subscribed:
        """Changes go to `deliver`, or else are pushed to the client."""
        if len(self._subscriptions) >= limits.SUBSCRIPTIONS:
            raise SidecarError("limitExceeded", f"A connection can hold {limits.SUBSCRIPTIONS} subscriptions")
        observation = self._sidecar.observe_or_await(session)
        usage, subscription_id = self.usage_of(observation, with_title=with_title), str(next(self._ids))
        # An id that has been resolved stays with that session, even if a namesake appears.
        if session and session.id and observation.reading:
            session = replace(session, kernel=observation.reading.info.kernel)
        self._subscriptions[subscription_id] = _Subscription(
            session or SessionRef(),
            deliver or self._push,
            observation,
            usage,
            _events(observation),
            with_title,
        )
        self.refresh_soon()
        return Subscribed(subscription_id, usage)

    def unsubscribe(self, subscription_id: str) -> None:
        self._subscriptions.pop(subscription_id, None)
        self.refresh_soon()

    def refresh_soon(self) -> None:
        """However many ask, there is one refresh, after the reply that is being written."""
        if not self._refresh_is_due:
            self._refresh_is_due = True
            asyncio.get_running_loop().call_soon(self._refresh)

    def _on_files_changed(self, paths: Collection[str]) -> None:
        self._sidecar.library.note_changes(paths)
        self.refresh_soon()

    def _refresh(self) -> None:
        self._refresh_is_due = False
        sidecar, folders, files = self._sidecar, set[Path](), set[Path]()
        for subscription_id, subscription in self._subscriptions.items():
            try:
                self._update(subscription_id, subscription)
                reading = subscription.observation.reading
                folders |= sidecar.library.folders_to_watch(subscription.session, sidecar.workspace, reading)
                files.update(reading.files if reading else ())
                if reading and reading.expires_at:
                    asyncio.get_running_loop().call_later(reading.expires_at - time.time(), self.refresh_soon)
            except Exception as fault:
                unexpected(fault)
        if self._subscriptions:
            folders.add(sidecar.settings_file.path.parent)
        self._watcher.watch(folders, files)

    def _update(self, subscription_id: str, subscription: _Subscription) -> None:
        hint_records = _hint_records(subscription.observation)
        try:
            observation = subscription.observation = self._sidecar.observe(subscription.session)
        except Exception as fault:
            observation = _unreadable(subscription.observation, as_refusal(fault))
        usage, events = self.usage_of(observation, with_title=subscription.with_title), _events(observation)
        reasons = reasons_between(subscription.usage, subscription.events, usage, events)
        if _hint_records(observation) != hint_records and "sessionSwitch" not in reasons:
            reasons.append("hints")
        subscription.usage, subscription.events = usage, events
        if reasons:
            subscription.deliver(DidChange(subscription_id, reasons, usage))


def _events(observation: Observation) -> dict[str, str]:
    return assessment.events if (assessment := observation.assessment) else {}


def _hint_records(observation: Observation) -> int:
    return observation.reading.assessment.hint_records if observation.reading else 0


def _unreadable(last: Observation, error: SidecarError) -> Observation:
    """A subscriber cannot be refused, so it is told that what it shows no longer holds."""
    if last.reading is None:
        return last
    reason = "transcriptGone" if error.kind == "sessionNotFound" else "historyRewritten"
    assessment = replace(last.reading.assessment, events={reason: error.kind}, activity="unknown")
    return Observation(
        replace(last.reading, assessment=assessment, problems=[Problem(error.kind, str(error))]), []
    )
