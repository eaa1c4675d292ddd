"""Rebuilding a request: the items since the last compaction, with what Codex does to them on the way out."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.kernels.base import is_at_least
from ctx_sidecar.kernels.codex.attribution import Evidence, Met, attribute
from ctx_sidecar.kernels.codex.chain import RolloutChain
from ctx_sidecar.kernels.codex.filters import filtered
from ctx_sidecar.kernels.codex.responses import ASIDES, Response, steps
from ctx_sidecar.kernels.codex.rows import Line, Point, content_labels, expects_result, item_kind, texts_of
from ctx_sidecar.kernels.continuation import back_to, call_ids, seam_of, with_seam
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers import openai_responses
from ctx_sidecar.providers.media import cut_images_short

_BASE_LABEL = "model.base_instructions"
_NO_TOOLS = [
    Missing("tools", marked("The tool definitions, which Codex does not store for this model")),
    Missing(
        "connectors", marked("Any MCP definitions that were sent with those, and not loaded by a search")
    ),
]
_NO_BASE_PROMPT = Missing("systemPrompt", marked("The base prompt, which this rollout does not hold"))
_NO_KEPT_ITEMS = Missing("conversation", marked("What Codex kept beside the summary when it compacted"))
_UNDONE_COMPACTION = Missing(
    "conversation", marked("Whatever Codex kept when it rolled back across a compaction")
)
_LOSSES = {
    "gap": Missing("conversation", marked("The earlier part of the thread, whose file is gone or cut short")),
    "damage": Missing("conversation", marked("Whatever the rollout's damaged lines held")),
    "unknownItem": Missing(
        "conversation", marked("Items of a kind that this version of ctx-sidecar does not know")
    ),
}

_BYTES_PER_TOKEN = 4
# Codex lets a result exceed the model's limit by a fifth.
_ALLOWANCE = 1.2
_FIRST_TO_DROP_PLANNING = "0.177"
_PLANNING = re.compile(
    r"^## (?:`update_plan`|Plan tool|Planning(?=\s+You have access to an `update_plan`))\n(?:(?!##? ).*\n?)*"
    r"|^- (?:Use the plan tool |If you create a checklist).*\n?(?:[ \t].*\n?)*",
    re.MULTILINE,
)


class _Item(Struct, frozen=True):
    data: Json
    entry_id: str | None
    budget: int = 0  # the tokens that a result may take, where its row says


class _Seam(NamedTuple):
    item_count: int
    calls: frozenset[str]
    budget: int | None
    effort: str | None
    has_planned: bool
    met: Met


def rebuild(chain: RolloutChain, place: Point) -> Prompt:
    context = _Context(_steps_before(chain, place))
    items = context.sent_items()
    missing = context.missing
    if not any(map(_is_tool_list, items)):
        missing += _NO_TOOLS
    has_planned = any(map(_is_plan, items))
    if not any(map(_is_base_prompt, items)):
        if text := _base_prompt(chain.rollouts[place.depth].header, has_planned):
            items.insert(0, _Item(_message("developer", text, _BASE_LABEL), None))
        else:
            missing.append(_NO_BASE_PROMPT)
    met = Met()
    prompt = _parsed(items, context, 0, met)
    prompt = replace(prompt, missing=list(dict.fromkeys(missing + prompt.missing)))
    calls = context.call_ids() | call_ids(prompt.blocks)
    seam = _Seam(len(items), calls, context.budget, context.effort, has_planned, met)
    return with_seam(prompt, seam if context.is_continuable else None)


def continued(chain: RolloutChain, reply: Entry, sent: Prompt, place: Point) -> Prompt | None:
    """The same as `rebuild`, from what was sent for an earlier reply. None if any of that may change."""
    seam = seam_of(sent, _Seam)
    gained = _steps_since(chain, reply, place) if seam else None
    if not (seam and gained):
        return None
    context = _Context(gained)
    context.budget, context.effort = context.budget or seam.budget, context.effort or seam.effort
    items = context.sent_items()
    met = Met(seam.met.base_prompt, dict(seam.met.commands))
    added = _parsed(items, context, seam.item_count, met)
    calls = context.call_ids() | call_ids(added.blocks)
    is_apart = (
        seam.calls.isdisjoint(calls)
        and context.budget == seam.budget
        and not any(_is_tool_list(item) or _is_base_prompt(item) for item in items)
        and (seam.has_planned or not any(map(_is_plan, items)))
        and not context.missing
        and set(added.missing) <= set(sent.missing)
    )
    if not is_apart:
        return None
    later = seam._replace(
        item_count=seam.item_count + len(items), calls=seam.calls | calls, effort=context.effort, met=met
    )
    prompt = replace(added, blocks=sent.blocks + added.blocks, missing=sent.missing)
    return with_seam(prompt, later if context.is_continuable else None)


def _steps_before(chain: RolloutChain, place: Point) -> Iterator[Line | Response]:
    return steps(filtered(map(_lightened, chain.lines(place))))


def _steps_since(chain: RolloutChain, reply: Entry, place: Point) -> list[Line | Response] | None:
    """The reply and the steps after it, newest first. None unless the history has only grown, and little."""
    start: Point = reply.handle.before
    if start.depth or place.depth or place.offset <= start.offset:
        return None

    def is_news(step: Line | Response) -> bool:
        if isinstance(step, Response):
            return bool(step.outputs)
        # An aside that was written just before the reply is listed after it.
        return step.kind not in ASIDES or _offset_of(step) > start.offset

    gained = back_to(filter(is_news, _steps_before(chain, place)), start.offset, _offset_of)
    if not (gained and isinstance(gained[-1], Response) and gained[-1].first.id == reply.id):
        return None
    reshapes = any(isinstance(step, Line) and step.kind in ("compacted", "rollback") for step in gained)
    return None if reshapes else gained


def _offset_of(step: Line | Response) -> int:
    """Where it starts in the live file, or -1 if it is in an earlier one."""
    start = step.start if isinstance(step, Line) else step.first.start
    return -1 if start.depth else start.offset


def _lightened(line: Line) -> Line:
    cut_images_short(line.payload, line.end - line.start.offset)
    return line


def _parsed(items: list[_Item], context: "_Context", first: int, met: Met) -> Prompt:
    """The prompt that the items make, with sources. `first` is the number of items before them."""
    body = {"input": [item.data for item in items], "reasoning": {"effort": context.effort}}
    prompt = openai_responses.parse(body, first)
    blocks = [
        b if b.message is None else replace(b, entry_id=items[b.message - first].entry_id)
        for b in prompt.blocks
    ]
    labels: dict[tuple[int | None, str], str] = {
        (index, text): label
        for index, item in enumerate(items, first)
        for text, label in zip(texts_of(item.data), content_labels(item.data), strict=False)
    }
    return attribute(replace(prompt, blocks=blocks), Evidence(labels, context.mcp_calls), met)


def _is_tool_list(item: _Item) -> bool:
    return item.data.get("type") == "additional_tools"


def _is_base_prompt(item: _Item) -> bool:
    return _BASE_LABEL in content_labels(item.data)


def _is_plan(item: _Item) -> bool:
    return item.data.get("name") == "update_plan"


class _Context:
    """What the history holds for one request. It reads back no further than the last compaction."""

    def __init__(self, newest_first: Iterable[Line | Response]) -> None:
        self.items: list[_Item] = []
        self.missing: list[Missing] = []
        self.mcp_calls: dict[str, list[Json]] = {}  # by the id of the call whose result they led to
        self.effort: str | None = None
        self.budget: int | None = None
        self.is_continuable = True  # false where later lines may complete what it ends with
        self._result_id: str | None = None
        self._has_item_line = False
        for step in newest_first:
            if isinstance(step, Response):
                self.items += [_Item(line.payload, step.id) for line in reversed(step.outputs)]
                if step.outputs and step.outcome is None:
                    self.is_continuable = False
            elif not self._add(step):
                break
        self.items.reverse()

    def sent_items(self) -> list[_Item]:
        return list(_paired([_Item(self._as_sent(item), item.entry_id) for item in self.items]))

    def call_ids(self) -> frozenset[str]:
        """Those of results that are not sent too."""
        paired = (
            item.data for item in self.items if expects_result(item.data) or item_kind(item.data) == "result"
        )
        return frozenset(as_text(data.get("call_id")) for data in paired)

    def _as_sent(self, item: _Item) -> Json:
        budget = item.budget or self.budget
        return _shortened_result(item.data, budget) if budget and "output" in item.data else item.data

    def _add(self, line: Line) -> bool:
        """False once nothing earlier is sent."""
        if line.kind in ("prompt", "context", "output", "result"):
            budget = as_count(as_dict(line.row.get("metadata")).get("fallback_token_limit_override"))
            self.items.append(_Item(line.payload, line.id, budget))
            self._result_id, self._has_item_line = as_name(line.payload.get("call_id")), True
        elif line.kind == "mcpCall" and not self._has_item_line:
            self.is_continuable = False  # its result is yet to come
        elif line.kind == "mcpCall" and self._result_id:
            self.mcp_calls.setdefault(self._result_id, []).insert(0, _mcp_call(line.payload))
        elif line.kind == "turnContext":
            self.budget = self.budget or _turn_budget(line.payload)
            self.effort = self.effort or as_name(line.payload.get("effort"))
        elif line.kind == "compacted" and line.undone:
            self.missing.append(_UNDONE_COMPACTION)
        elif line.kind == "compacted":
            self._add_compaction(line)
        elif line.kind in _LOSSES:
            self.missing.append(_LOSSES[line.kind])
        return line.kind != "compacted"

    def _add_compaction(self, line: Line) -> None:
        if not isinstance(line.payload.get("replacement_history"), list):
            summary = _message("user", as_text(line.payload.get("message")), "compaction.summary")
            self.items.append(_Item(summary, line.id))
            self.missing.append(_NO_KEPT_ITEMS)
            return
        for item in reversed(as_dicts(line.payload["replacement_history"])):
            kind = item_kind(item)
            if kind == "unknownItem":
                self.missing.append(_LOSSES[kind])
            elif kind:
                self.items.append(_Item(item, line.id))


def _paired(items: list[_Item]) -> Iterator[_Item]:
    """Codex answers a call that was never finished, and leaves out a result that has no call."""
    results = {as_text(item.data.get("call_id")) for item in items if item_kind(item.data) == "result"}
    calls = set()
    for item in items:
        call_id = as_text(item.data.get("call_id"))
        if item_kind(item.data) != "result" or call_id in calls:
            yield item
        if expects_result(item.data):
            calls.add(call_id)
            if call_id not in results:
                aborted = {"type": "function_call_output", "call_id": call_id, "output": "aborted"}
                yield _Item(aborted, item.entry_id)


def _mcp_call(event: Json) -> Json:
    """Its `server` and `result`, from either generation of event."""
    if "item" in event:
        return as_dict(event["item"])
    return as_dict(event.get("invocation")) | {"result": as_dict(event.get("result")).get("Ok")}


def _message(role: str, text: str, label: str) -> Json:
    return {
        "type": "message",
        "role": role,
        "content": [{"type": "input_text", "text": text}],
        "internal_chat_message_metadata_passthrough": {"content_item_kinds": [label]},
    }


def _base_prompt(header: Json, has_planned: bool) -> str:
    """Codex takes the planning guidance out of its own prompt unless that tool is switched on."""
    stored = as_dict(header.get("base_instructions"))
    text = as_text(stored.get("text"))
    drops_planning = is_at_least(as_text(header.get("cli_version")), _FIRST_TO_DROP_PLANNING)
    is_own = as_dict(stored.get("provenance")).get("type") == "model"
    return _PLANNING.sub("", text) if is_own and drops_planning and not has_planned else text


def _turn_budget(turn_context: Json) -> int | None:
    """The tokens that one result may take, in versions that state it for the turn."""
    policy = as_dict(turn_context.get("truncation_policy"))
    limit = as_count(policy.get("limit")) * _ALLOWANCE
    return int(limit / _BYTES_PER_TOKEN if policy.get("mode") == "bytes" else limit) or None


def _shortened_result(result: Json, budget: int) -> Json:
    """The parts of a result share one budget, and the one that exceeds it loses its middle."""
    output = result["output"]
    if isinstance(output, str):
        return result | {"output": _without_middle(output, budget)}
    parts, omitted = [], 0
    for part in as_dicts(output):
        text = part.get("text")
        if not isinstance(text, str):
            parts.append(part)
        elif budget > 0:
            parts.append(part | {"text": _without_middle(text, budget)})
            budget -= math.ceil(len(text.encode()) / _BYTES_PER_TOKEN)
        else:
            omitted += 1
    if omitted:
        parts.append({"type": "input_text", "text": f"[omitted {omitted} text items ...]"})
    return result | {"output": parts} if parts else result


def _without_middle(text: str, budget: int) -> str:
    data, kept = text.encode(), budget * _BYTES_PER_TOKEN
    if len(data) <= kept:
        return text
    head = data[: kept // 2].decode(errors="ignore")
    tail = data[-kept // 2 :].decode(errors="ignore")
    return f"{head}…{math.ceil(len(data) / _BYTES_PER_TOKEN) - budget} tokens truncated…{tail}"
