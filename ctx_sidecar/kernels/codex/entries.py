"""From a thread's lines and responses to entries."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from ctx_sidecar.core import limits
from ctx_sidecar.core.branch.entries import Entry, EntryKind, Fork, Reply
from ctx_sidecar.core.json_values import Json, as_dict, as_name
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.kernels.codex.chain import RolloutChain
from ctx_sidecar.kernels.codex.discovery import TIME_ORDERED_ID
from ctx_sidecar.kernels.codex.filters import filtered, usage_in, window_in
from ctx_sidecar.kernels.codex.responses import Response, steps
from ctx_sidecar.kernels.codex.rollbacks import live_lines
from ctx_sidecar.kernels.codex.rows import Line, Point, model_named, payload_of
from ctx_sidecar.providers.usage import read_usage, special_tier

_KINDS: dict[str, EntryKind] = {
    "prompt": "prompt",
    "context": "input",
    "output": "input",
    "result": "toolResult",
    "unknownItem": "bookkeeping",
    "compacted": "compaction",
    "gap": "rewrite",
    "turnEnd": "turnEnd",
}
# How far back a turn's start is looked for. Past that the model is unknown, and the answer is still quick.
_TURN_REACH = 16 * limits.MIB
_SETTINGS_REACH = limits.MIB
_LOOK_AHEAD = 100  # lines or entries
_REPLAY_SECONDS = 1.0  # a fork writes its copies at once, and a model takes longer to answer
_TIER_FAMILY = "any"  # a thread has one tier, whatever its provider

_FALLBACK_WINDOW = 258_400
_KNOWN_TO_CODEX = re.compile(r"(?:[\w-]+/)?(?:gpt-(?:[5-9]|\d\d|daybreak)|codex-)")
_FALLBACK_NOTE = marked(
    "Codex gives a window of {size:,} tokens to any model that it does not know. "
    "If this model's differs, set model_context_window in Codex's config.toml"
)


class Extent(NamedTuple):
    """An entry's handle: the history before it, and the history up to its end."""

    before: Point
    after: Point


class Translator:
    """Makes the entries of one walk. It remembers the current turn's context, so it is not reused."""

    def __init__(self, chain: RolloutChain) -> None:
        self._chain = chain
        self._turn: tuple[Point, Point, Json] | None = None  # its start, a place in it, and its context

    def entries(self) -> Iterator[Entry]:
        at_head = True
        for step in steps(live_lines(self._chain)):
            if isinstance(step, Response):
                yield self._from_response(step)
                at_head = False
            elif at_head and step.kind == "turnEnd" and (chosen := self._chosen_during_turn(step)):
                yield _entry(step, "turnEnd", model_named(chosen), self._provider(step, chosen))
            elif entry := self._from_line(step):
                yield entry

    def _from_line(self, line: Line) -> Entry | None:
        if line.kind in ("turnContext", "settings"):
            entry = _entry(line, "bookkeeping", model_named(line.payload), self._provider(line, line.payload))
            return replace(entry, tiers=_tiers(line.payload)) if line.kind == "settings" else entry
        if line.summary_usage:
            return replace(_entry(line, "compaction"), side_calls=(self._side_call(line.summary_usage),))
        if line.kind == "rollback":
            return _entry(line, "turnEnd", fork=Fork(line.id, line.at))
        if line.kind == "header":
            rollout = self._chain.rollouts[line.start.depth]
            return _entry(line, "turnEnd", fork=Fork(rollout.id, line.at) if rollout.follows_revert else None)
        return _entry(line, _KINDS[line.kind]) if line.kind in _KINDS else None

    def _from_response(self, response: Response) -> Entry:
        first, usage = response.first, response.usage
        last = response.outputs[-1] if response.outputs else first
        after = Point(last.start.depth, last.end)
        handle = Extent(first.start if response.outputs or usage else after, after)
        recorded = usage.payload if usage and usage.kind == "record" else {}
        model, size = model_named(recorded), window_in(usage) if usage else None
        if size is None:
            recent_model, size = self._recent_in_turn(handle.before)
            model = model or recent_model
        model = model or model_named(self._turn_context(handle.before))
        provider = self._provider(first, {})
        sent_at = (response.follows or first).at
        if response.outcome is None:
            return Entry(response.id, "request", sent_at, model, provider, size=size, handle=handle)
        in_doubt = size == _FALLBACK_WINDOW and model and not _KNOWN_TO_CODEX.match(model)
        reply = Reply(
            response.outcome,
            usage=read_usage(usage_in(usage), "openai-responses") if usage else None,
            response_id=as_name(recorded.get("response_id")),
            request_id=response.request_id,
            sent_at=sent_at,
            size=size,
            size_note=tr(_FALLBACK_NOTE, size=_FALLBACK_WINDOW) if in_doubt else None,
            is_copied=self._is_copied(first),
            tier_family=_TIER_FAMILY,
        )
        at = usage.at if usage and recorded else last.at
        return Entry(response.id, "reply", at, model, provider, reply=reply, handle=handle)

    def _side_call(self, line: Line) -> Entry:
        usage = read_usage(usage_in(line), "openai-responses")
        reply = Reply("complete", usage, is_copied=self._is_copied(line), tier_family=_TIER_FAMILY)
        return Entry(
            id=line.id,
            kind="reply",
            at=line.at,
            model=model_named(line.payload),
            provider=self._provider(line, {}),
            reply=reply,
        )

    def _is_copied(self, line: Line) -> bool:
        """Whether a fork inherited this line: from its parent's file, or in older versions as a copy."""
        rollout = self._chain.rollouts[line.start.depth]
        if rollout.thread_id != self._chain.rollouts[0].thread_id:
            return True
        if not rollout.header.get("forked_from_id") or rollout.header.get("history_base"):
            return False
        turn_id = as_name(self._turn_context(line.start).get("turn_id")) or ""
        if TIME_ORDERED_ID.match(turn_id) and TIME_ORDERED_ID.match(rollout.thread_id):
            return turn_id < rollout.thread_id
        return not rollout.follows_revert and line.at < rollout.written_at + _REPLAY_SECONDS

    def _turn_context(self, place: Point) -> Json:
        if self._turn and self._turn[0] < place <= self._turn[1]:
            return self._turn[2]
        row = self._chain.search("turn_context", place, _TURN_REACH)
        context = payload_of(row)
        self._turn = Point(place.depth, row.offset if row else place.offset - _TURN_REACH), place, context
        return context

    def _recent_in_turn(self, place: Point) -> tuple[str | None, int | None]:
        """The model and window for a response whose own count is not written yet, or never will be."""
        model = None
        for line in islice(filtered(self._chain.lines(place)), _LOOK_AHEAD):
            if line.kind in ("turnEnd", "header"):
                break
            if line.kind in ("turnContext", "record"):
                model = model or model_named(line.payload)
            if line.kind in ("turnStart", "record", "count") and (window := window_in(line)):
                return model, window
        return model, None

    def _chosen_during_turn(self, turn_end: Line) -> Json | None:
        """The settings of a mid-turn change of model, if any. The turn's replies still name the old one."""
        context = self._chain.search("turn_context", turn_end.start, _SETTINGS_REACH)
        reach = turn_end.start.offset - context.end if context else _SETTINGS_REACH
        settings = self._chain.search("thread_settings_applied", turn_end.start, reach)
        chosen = payload_of(settings)
        return chosen if model_named(chosen) not in (None, model_named(payload_of(context))) else None

    def _provider(self, line: Line, payload: Json) -> str | None:
        chosen = as_name(as_dict(payload.get("thread_settings")).get("model_provider_id"))
        return chosen or as_name(self._chain.rollouts[line.start.depth].header.get("model_provider"))


def with_model_changes(entries: Iterator[Entry]) -> Iterator[Entry]:
    """Marks each entry whose model differs from the last one named. Codex names one on every turn."""
    held: list[Entry] = []
    for entry in entries:
        if held and (entry.model or len(held) == _LOOK_AHEAD):
            if entry.model and not same_model(entry.model, held[0].model):
                held[0] = replace(held[0], kind="modelChange")
            yield from held
            held = []
        if held or (entry.kind == "bookkeeping" and entry.model):
            held.append(entry)
        else:
            yield entry
    yield from held


def _tiers(settings: Json) -> dict[str, str]:
    tier = special_tier(as_dict(settings.get("thread_settings")).get("service_tier"))
    return {_TIER_FAMILY: tier} if tier else {}


def _entry(
    line: Line,
    kind: EntryKind,
    model: str | None = None,
    provider: str | None = None,
    fork: Fork | None = None,
) -> Entry:
    handle = Extent(line.start, Point(line.start.depth, line.end))
    return Entry(line.id, kind, line.at, model, provider, fork=fork, handle=handle)
