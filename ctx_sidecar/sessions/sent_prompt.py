"""What a request held, from the best source there is: its record, the transcript, or a snapshot."""

from collections.abc import Sequence
from functools import cached_property
from math import inf
from operator import itemgetter
from typing import NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.branch.exchanges import Exchange, Step, entry_of
from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_text, as_time
from ctx_sidecar.core.prompt import blocks, projection
from ctx_sidecar.core.prompt.content import Prompt, unknown_prompt
from ctx_sidecar.core.prompt.hints import annotate, apply_hints
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.journal.store import Journal
from ctx_sidecar.kernels import kernel_named
from ctx_sidecar.kernels.base import Kernel
from ctx_sidecar.protocol.base import Category, Missing
from ctx_sidecar.protocol.breakdown import Origin
from ctx_sidecar.protocol.records import ContentRecord, RequestRecord, SnapshotRecord, SourceHint
from ctx_sidecar.providers import parse_request
from ctx_sidecar.providers.gaps import HISTORY_AT_PROVIDER
from ctx_sidecar.providers.tools import listed_tools
from ctx_sidecar.sessions.kept_bodies import KeptBodies, ReadBody
from ctx_sidecar.sessions.open_session import OpenSession

_SNAPSHOT_CAVEAT = Missing(
    "tools", marked("A snapshot shows the prompt and tools as the kernel holds them, not as they were sent")
)
# A host sends a state and the snapshot that goes with it a moment apart.
_SAME_OCCASION_SECONDS = 1.0
_IN_THE_PROMPT: tuple[Category, ...] = ("systemPrompt", "connectors", "skills")


class SentPrompt(NamedTuple):
    prompt: Prompt
    origin: Origin


class Rebuilder(Protocol):
    """A transcript, or something that remembers what it gave."""

    def sent_with(self, entry: Entry) -> Prompt: ...
    def next_after(self, leaf: Entry) -> Prompt: ...


class PromptReader:
    def __init__(
        self,
        session: OpenSession,
        journal: Journal,
        rebuilder: Rebuilder | None = None,
        bodies: KeptBodies | None = None,
    ) -> None:
        self._session, self._journal = session, journal
        self._transcript, self._records = session.transcript, session.records
        self._rebuilder = rebuilder or session.transcript
        self._bodies = bodies or KeptBodies()
        self._kernel = kernel_named(session.info.kernel)
        self._last_read: tuple[Exchange, SentPrompt] | None = None

    def sent(self, exchange: Exchange) -> SentPrompt:
        # One query often needs the measured request twice: for itself, and as the base of the next.
        if self._last_read is None or self._last_read[0] != exchange:
            self._last_read = exchange, self._read(exchange)
        return self._last_read[1]

    def _read(self, exchange: Exchange) -> SentPrompt:
        transcript, leaf = self._transcript, self._session.branch.leaf
        rebuilt = None
        if exchange.entry:
            rebuilt = self._rebuilder.sent_with(exchange.entry)
        elif leaf and transcript.holds_messages:
            rebuilt = self._rebuilder.next_after(leaf)
        if exchange.record and (recorded := self._recorded(exchange.record, rebuilt)):
            return SentPrompt(recorded, "recorded")
        if rebuilt is None or exchange.entry is None:
            rebuilt = unknown_prompt(tr("This request's content is not on record, or has expired"))
        rebuilt = self._hinted(rebuilt, exchange.sent_at)
        return self._with_snapshot(rebuilt, exchange.sent_at) or SentPrompt(rebuilt, "transcript")

    def upcoming(self, since: list[Step], measured: Exchange | None, reshaped: bool) -> SentPrompt | None:
        """The request that would go out now. `since` holds the steps after the measured one."""
        transcript, leaf = self._transcript, self._session.branch.leaf
        latest = next((step for step in since if isinstance(step, Exchange)), None)
        if latest and (latest.outcome is None or not transcript.holds_messages):
            return self.sent(latest)
        base = self.sent(measured) if measured else None
        if leaf is None or not transcript.holds_messages:
            if base and measured and measured.usage and not reshaped:
                return base._replace(prompt=projection.with_unseen_reply(base.prompt, measured.usage))
            return None if base else self._with_snapshot(unknown_prompt(tr("There is no transcript")), inf)
        following = self._hinted(self._rebuilder.next_after(leaf), inf)
        # A snapshot knows more than a transcript, and less than a recorded request.
        described = None if base and base.origin == "recorded" else self._with_snapshot(following, inf)
        if described and base and base.origin == "transcript":
            return described
        if base and measured and not reshaped:
            entries = map(entry_of, [*since, measured])
            new_ids = {entry.id for entry in entries if entry}
            prompt = projection.extended(base.prompt, following, new_ids)
            if measured.entry is None and measured.usage:
                prompt = projection.with_unseen_reply(prompt, measured.usage)
            return base._replace(prompt=prompt)
        if base and base.origin != "snapshot" and following.missing:
            return base._replace(prompt=projection.with_preamble(following, base.prompt))
        return described or SentPrompt(following, "transcript")

    def _recorded(self, record: RequestRecord, rebuilt: Prompt | None) -> Prompt | None:
        body = self._bodies.find(record, rebuilt)
        if not (body and self._journal.holds(record)):
            body = self._read_body(record, rebuilt)
            if body is None:
                return None
        return self._hinted(body.prompt, as_time(record.at), body.hints)

    def _read_body(self, record: RequestRecord, rebuilt: Prompt | None) -> ReadBody | None:
        content = self._content(record)
        if not content:
            return None
        prompt = parse_request(record.api, as_dict(content.get("body")))
        if not _is_increment(prompt) and all(block.kind == "definition" for block in prompt.blocks):
            unread = unknown_prompt(
                tr("The recorded body has no messages in the form of {api}", api=record.api)
            )
            prompt = replace(prompt, missing=prompt.missing + unread.missing)
        if rebuilt:
            prompt = replace(prompt, blocks=annotate(prompt.blocks, rebuilt.blocks))
        prompt = self._attributed(prompt)
        if rebuilt and _is_increment(prompt):
            prompt = _completed(prompt, rebuilt)
        elif rebuilt:  # again, for the pieces that markers have cut a message into
            prompt = replace(prompt, blocks=annotate(prompt.blocks, rebuilt.blocks))
        return self._bodies.keep(ReadBody(record, prompt, _hints_in(content), rebuilt))

    def _with_snapshot(self, prompt: Prompt, sent_at: float) -> SentPrompt | None:
        """None unless a snapshot that describes the request fills a gap in it."""
        lacks_preamble = any(gap.category in ("systemPrompt", "tools") for gap in prompt.missing)
        snapshot = self._describing(sent_at) if lacks_preamble else None
        content = self._content(snapshot) if snapshot else None
        if not content:
            return None
        preamble = self._hinted(self._attributed(_snapshot_preamble(content)), sent_at)
        merged = projection.with_preamble(prompt, preamble)
        if not self._transcript.holds_messages:
            messages = self._hinted(self._attributed(_snapshot_messages(content, self._kernel)), sent_at)
            merged = replace(merged, blocks=projection.joined(merged.blocks, messages.blocks))
        return SentPrompt(replace(merged, missing=[*merged.missing, _SNAPSHOT_CAVEAT]), "snapshot")

    def _describing(self, sent_at: float) -> SnapshotRecord | None:
        """The latest snapshot from before a request, if it was still true then."""
        for taken_at, snapshot in self._records.snapshots.back_from(sent_at):
            # One with neither prompt nor tools only adds hints, unless its messages are all that there is.
            if snapshot.digest or (
                not self._transcript.holds_messages and "messages" in self._content(snapshot)
            ):
                return snapshot if self._still_holds(snapshot, taken_at, sent_at) else None
        return None

    def _still_holds(self, snapshot: SnapshotRecord, taken_at: float, sent_at: float) -> bool:
        later = self._records.stating("changed").after(taken_at + _SAME_OCCASION_SECONDS)
        if any(at <= sent_at and "configChange" in (state.changed or ()) for at, state in later):
            return False
        if not snapshot.per_turn:
            return True
        # If the turn has no state, the plugin that took the snapshot was no longer there to renew it.
        prompts = (e.at for e in self._session.branch.entries() if e.kind == "prompt" and e.at <= sent_at)
        state = self._records.states.latest(sent_at)
        return state is not None and state.at >= next(prompts, 0.0)

    def _hinted(self, prompt: Prompt, sent_at: float, own: Sequence[SourceHint] = ()) -> Prompt:
        """With the hints of the snapshot that was in force, then the session's, then the request's own."""
        in_force = next((s for _, s in self._records.snapshots.back_from(sent_at) if s.digest), None)
        hints = [*(_hints_in(self._content(in_force)) if in_force else ()), *self._session_hints, *own]
        return replace(prompt, blocks=apply_hints(prompt.blocks, hints)) if hints else prompt

    @cached_property
    def _session_hints(self) -> list[SourceHint]:
        """Oldest first. A snapshot that has only hints counts as a hints record."""
        bare = [(at, snapshot) for at, snapshot in self._records.snapshots.after(-inf) if not snapshot.digest]
        dated: list[tuple[float, ContentRecord]] = [*bare, *self._records.hints.after(-inf)]
        return [
            hint
            for _, record in sorted(dated, key=itemgetter(0))
            for hint in _hints_in(self._content(record))
        ]

    def _content(self, record: ContentRecord) -> Json:
        return self._journal.content(record, self._session.problems) or {}

    def _attributed(self, prompt: Prompt) -> Prompt:
        return self._kernel.attribute(prompt) if self._kernel else prompt


def _is_increment(prompt: Prompt) -> bool:
    """Whether the provider kept the history, so that the body held only what was new."""
    return any(gap in HISTORY_AT_PROVIDER for gap in prompt.missing)


def _completed(increment: Prompt, rebuilt: Prompt) -> Prompt:
    """The transcript's conversation, under the prompt and tools of the increment if it repeats them."""
    if any(block.role == "system" and block.message is None for block in increment.blocks):
        preamble = replace(increment, missing=[])
    else:
        preamble = replace(increment, blocks=[], missing=rebuilt.missing)
    whole = projection.with_preamble(rebuilt, preamble)
    unfilled = [gap for gap in increment.missing if gap not in HISTORY_AT_PROVIDER]
    return replace(whole, missing=list(dict.fromkeys(whole.missing + unfilled)))


def _hints_in(content: Json) -> list[SourceHint]:
    try:
        return msgspec.convert(content.get("sources") or [], list[SourceHint])
    except msgspec.ValidationError:
        return []  # `context/record` checks them, but a hook writes the journal itself


def _snapshot_preamble(content: Json) -> Prompt:
    texts = enumerate(map(as_text, as_list(content.get("systemPrompt"))))
    prompt = [blocks.instructions(text, source=f"systemPrompt[{i}]", message=0) for i, text in texts if text]
    missing = [] if "tools" in content else [Missing("tools", tr("The snapshot has no tool definitions"))]
    if "systemPrompt" not in content:
        missing += [Missing(category, tr("The snapshot has no system prompt")) for category in _IN_THE_PROMPT]
    return Prompt(prompt + listed_tools(as_dicts(content.get("tools"))), missing=missing)


def _snapshot_messages(content: Json, kernel: Kernel | None) -> Prompt:
    messages = as_dicts(content.get("messages"))
    own = kernel.read_messages(messages) if kernel else None
    return own or parse_request("openai-chat", {"messages": messages})
