"""What a request held, from the best witness there is: its record, the transcript, or a snapshot."""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ctx_sidecar.core import blocks, projection
from ctx_sidecar.core.answers import Origin
from ctx_sidecar.core.exchanges import Exchange, Step
from ctx_sidecar.core.hints import annotate, apply_hints
from ctx_sidecar.core.loose import Json, as_dict, as_dicts, as_list, as_text
from ctx_sidecar.core.prompt import CATEGORIES, Block, Missing, Prompt
from ctx_sidecar.core.records import RequestRecord, SourceHint
from ctx_sidecar.journal.store import Journal
from ctx_sidecar.kernels import kernel_named
from ctx_sidecar.providers import parse_request, parse_tools
from ctx_sidecar.sessions.session import Session

# A host sends a state and the snapshot that goes with it a moment apart.
_SAME_OCCASION_SECONDS = 1.0
_SNAPSHOT_CAVEAT = "A snapshot shows the prompt and tools as the kernel holds them, not as they were sent"


class Witnessed(NamedTuple):
    prompt: Prompt
    origin: Origin


class PromptReader:
    def __init__(self, session: Session, journal: Journal) -> None:
        self._session, self._journal = session, journal
        self._kernel = kernel_named(session.info.kernel)
        self._last_read: tuple[Exchange, Witnessed] | None = None

    def sent(self, exchange: Exchange) -> Witnessed:
        # One query often needs the measured request twice: for itself, and as the base of the next.
        if self._last_read is None or self._last_read[0] != exchange:
            self._last_read = exchange, self._read(exchange)
        return self._last_read[1]

    def _read(self, exchange: Exchange) -> Witnessed:
        transcript, leaf = self._session.transcript, self._session.branch.leaf
        rebuilt = None
        if transcript and exchange.entry:
            rebuilt = transcript.sent_with(exchange.entry)
        elif transcript and leaf:
            rebuilt = transcript.next_after(leaf)
        if exchange.record and (recorded := self._recorded(exchange.record, rebuilt)):
            return Witnessed(recorded, "recorded")
        if rebuilt is None or exchange.entry is None:
            rebuilt = _unknown("This request's content is not on record, or has expired")
        return self._with_snapshot(rebuilt, exchange.sent_at) or Witnessed(rebuilt, "transcript")

    def upcoming(self, since: list[Step], measured: Exchange | None, reshaped: bool) -> Witnessed | None:
        """The request that would go out now. `since` holds the steps after the measured one."""
        transcript, leaf = self._session.transcript, self._session.branch.leaf
        latest = next((step for step in since if isinstance(step, Exchange)), None)
        if latest and (latest.outcome is None or transcript is None):
            return self.sent(latest)
        base = self.sent(measured) if measured else None
        if transcript is None or leaf is None:
            if base and measured and measured.usage and not reshaped:
                return base._replace(prompt=projection.with_unseen_reply(base.prompt, measured.usage))
            return None if base else self._with_snapshot(_unknown("There is no transcript"), float("inf"))
        following = transcript.next_after(leaf)
        if base and measured and not reshaped:
            entries = (step.entry if isinstance(step, Exchange) else step for step in [*since, measured])
            new_ids = {entry.id for entry in entries if entry}
            prompt = projection.extended(base.prompt, following, new_ids)
            if measured.entry is None and measured.usage:
                prompt = projection.with_unseen_reply(prompt, measured.usage)
            return base._replace(prompt=prompt)
        if base and base.origin != "snapshot" and following.missing:
            return base._replace(prompt=projection.with_preamble(following, base.prompt))
        return self._with_snapshot(following, float("inf")) or Witnessed(following, "transcript")

    def _recorded(self, record: RequestRecord, rebuilt: Prompt | None) -> Prompt | None:
        content = self._journal.content(record, self._session.problems)
        if content is None:
            return None
        prompt = parse_request(record.api, as_dict(content.get("body")))
        if not prompt.missing and all(block.kind == "definition" for block in prompt.blocks):
            unread = _unknown(f"The recorded body has no messages in the form of {record.api}")
            prompt = replace(prompt, missing=unread.missing)
        if rebuilt:
            prompt = replace(prompt, blocks=annotate(prompt.blocks, rebuilt.blocks))
        prompt = self._attributed(prompt)
        if rebuilt and any(gap.category == "conversation" for gap in prompt.missing):
            # The provider kept the history, so the body held only what was new.
            prompt = projection.with_preamble(rebuilt, replace(prompt, missing=[]))
        elif rebuilt:  # again, for the pieces that markers have cut a message into
            prompt = replace(prompt, blocks=annotate(prompt.blocks, rebuilt.blocks))
        return _hinted(prompt, content)

    def _with_snapshot(self, prompt: Prompt, sent_at: float) -> Witnessed | None:
        """None unless a snapshot from before the request, and still true then, fills a gap in it."""
        ledger = self._session.ledger
        taken = ledger.snapshots.latest(sent_at)
        if taken is None or not any(gap.category in ("systemPrompt", "tools") for gap in prompt.missing):
            return None
        if taken[1].per_turn and not self._turn_has_state(sent_at):
            return None
        later = ledger.stating("changed").after(taken[0] + _SAME_OCCASION_SECONDS)
        if any(at <= sent_at and "configChange" in (state.changed or ()) for at, state in later):
            return None
        content = self._journal.content(taken[1], self._session.problems)
        if content is None:
            return None
        preamble = self._attributed(_snapshot_preamble(content))
        merged = projection.with_preamble(prompt, preamble)
        if self._session.transcript is None:
            merged = replace(
                merged, blocks=projection.joined(merged.blocks, self._snapshot_messages(content))
            )
        caveat = Missing("tools", _SNAPSHOT_CAVEAT)
        return Witnessed(_hinted(replace(merged, missing=[*merged.missing, caveat]), content), "snapshot")

    def _turn_has_state(self, sent_at: float) -> bool:
        """Without one, the plugin that took the snapshot was no longer there to renew it."""
        entries = self._session.branch.entries()
        prompted_at = next((e.at for e in entries if e.kind == "prompt" and e.at <= sent_at), 0.0)
        state = self._session.ledger.states.latest(sent_at)
        return state is not None and state[0] >= prompted_at

    def _snapshot_messages(self, content: Json) -> list[Block]:
        messages = as_dicts(content.get("messages"))
        own = self._kernel.read_messages(messages) if self._kernel else None
        return self._attributed(own or parse_request("openai-chat", {"messages": messages})).blocks

    def _attributed(self, prompt: Prompt) -> Prompt:
        return self._kernel.attribute(prompt) if self._kernel else prompt


def _unknown(what: str) -> Prompt:
    return Prompt([], missing=[Missing(category, what) for category in CATEGORIES])


def _snapshot_preamble(content: Json) -> Prompt:
    texts = map(as_text, as_list(content.get("systemPrompt")))
    prompt = [
        blocks.instructions(text, source=f"systemPrompt[{i}]", message=0)
        for i, text in enumerate(texts)
        if text
    ]
    missing = [] if "tools" in content else [Missing("tools", "The snapshot has no tool definitions")]
    if "systemPrompt" not in content:
        missing += [
            Missing(c, "The snapshot has no system prompt") for c in ("systemPrompt", "connectors", "skills")
        ]
    return Prompt(prompt + parse_tools(as_dicts(content.get("tools"))), missing=missing)


def _hinted(prompt: Prompt, content: Json) -> Prompt:
    try:
        hints = msgspec.convert(content.get("sources") or [], list[SourceHint])
    except msgspec.ValidationError:
        return prompt  # `context/record` checks them, but a hook writes the journal itself
    return replace(prompt, blocks=apply_hints(prompt.blocks, hints)) if hints else prompt
