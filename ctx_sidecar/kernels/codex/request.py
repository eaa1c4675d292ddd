"""Rebuilding a request: the items since the last compaction, with what Codex does to them on the way out."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.kernels.base import is_at_least
from ctx_sidecar.kernels.codex.attribution import Evidence, attribute
from ctx_sidecar.kernels.codex.chain import RolloutChain
from ctx_sidecar.kernels.codex.filters import filtered
from ctx_sidecar.kernels.codex.responses import Response, steps
from ctx_sidecar.kernels.codex.rows import Line, Point, content_labels, expects_result, item_kind, texts_of
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers import parse_request

_BASE_LABEL = "model.base_instructions"
_NO_TOOLS = [
    Missing("tools", "The tool definitions, which Codex does not store for this model"),
    Missing("connectors", "Any MCP definitions that were sent with those, and not loaded by a search"),
]
_NO_BASE_PROMPT = Missing("systemPrompt", "The base prompt, which this rollout does not hold")
_NO_KEPT_ITEMS = Missing("conversation", "What Codex kept beside the summary when it compacted")
_UNDONE_COMPACTION = Missing("conversation", "Whatever Codex kept when it rolled back across a compaction")
_LOSSES = {
    "gap": Missing("conversation", "The earlier part of the thread, whose file is gone or cut short"),
    "damage": Missing("conversation", "Whatever the rollout's damaged lines held"),
    "unknownItem": Missing("conversation", "Items of a kind that this version of ctx-sidecar does not know"),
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


class _Item(NamedTuple):
    data: Json
    entry_id: str | None
    budget: int = 0  # the tokens that a result may take, where its row says


def rebuild(chain: RolloutChain, place: Point) -> Prompt:
    context = _Context(chain, place)
    items = list(_paired([item._replace(data=context.as_sent(item)) for item in context.items]))
    missing = context.missing
    if not any(item.data.get("type") == "additional_tools" for item in items):
        missing += _NO_TOOLS
    if not any(_BASE_LABEL in content_labels(item.data) for item in items):
        if text := _base_prompt(chain.rollouts[place.depth].header, [item.data for item in items]):
            items.insert(0, _Item(_message("developer", text, _BASE_LABEL), None))
        else:
            missing.append(_NO_BASE_PROMPT)

    prompt = parse_request(
        "openai-responses", {"input": [item.data for item in items], "reasoning": {"effort": context.effort}}
    )
    blocks = [
        b if b.message is None else replace(b, entry_id=items[b.message].entry_id) for b in prompt.blocks
    ]
    labels: dict[tuple[int | None, str], str] = {
        (index, text): label
        for index, item in enumerate(items)
        for text, label in zip(texts_of(item.data), content_labels(item.data), strict=False)
    }
    prompt = replace(prompt, blocks=blocks, missing=list(dict.fromkeys(missing + prompt.missing)))
    return attribute(prompt, Evidence(labels, context.mcp_calls))


class _Context:
    """What the history holds for one request. It reads back no further than the last compaction."""

    def __init__(self, chain: RolloutChain, place: Point) -> None:
        self.items: list[_Item] = []
        self.missing: list[Missing] = []
        self.mcp_calls: dict[str, list[Json]] = {}  # by the id of the call whose result they led to
        self.effort: str | None = None
        self._budget: int | None = None
        self._result_id: str | None = None
        for step in steps(filtered(chain.lines(place))):
            if isinstance(step, Response):
                self.items += [_Item(line.payload, step.id) for line in reversed(step.outputs)]
            elif not self._add(step):
                break
        self.items.reverse()

    def as_sent(self, item: _Item) -> Json:
        budget = item.budget or self._budget
        return _shortened_result(item.data, budget) if budget and "output" in item.data else item.data

    def _add(self, line: Line) -> bool:
        """False once nothing earlier is sent."""
        if line.kind in ("prompt", "context", "output", "result"):
            budget = as_count(as_dict(line.row.get("metadata")).get("fallback_token_limit_override"))
            self.items.append(_Item(line.payload, line.id, budget))
            self._result_id = as_name(line.payload.get("call_id"))
        elif line.kind == "mcpCall" and self._result_id:
            self.mcp_calls.setdefault(self._result_id, []).insert(0, _mcp_call(line.payload))
        elif line.kind == "turnContext":
            self._budget = self._budget or _turn_budget(line.payload)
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
                yield item._replace(
                    data={"type": "function_call_output", "call_id": call_id, "output": "aborted"}
                )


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


def _base_prompt(header: Json, items: list[Json]) -> str:
    """Codex takes the planning guidance out of its own prompt unless that tool is switched on."""
    stored = as_dict(header.get("base_instructions"))
    text = as_text(stored.get("text"))
    drops_planning = is_at_least(as_text(header.get("cli_version")), _FIRST_TO_DROP_PLANNING)
    is_own = as_dict(stored.get("provenance")).get("type") == "model"
    plans = any(item.get("name") == "update_plan" for item in items)
    return _PLANNING.sub("", text) if is_own and drops_planning and not plans else text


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
