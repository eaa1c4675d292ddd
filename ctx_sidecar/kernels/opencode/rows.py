"""What both versions' rows share. An assistant row is one request, its reply and its results."""

from collections.abc import Callable
from typing import NamedTuple

from ctx_sidecar.core.branch.entries import SessionInfo, TokenUsage
from ctx_sidecar.core.json_values import Json, as_amount, as_count, as_dict, as_name, as_time

_RESULTS = "/results"


class SessionRow(NamedTuple):
    info: SessionInfo
    updated_at: float
    revert: Json  # names the first message, or part, that an undo has hidden
    cost: float
    is_v2: bool


class MessageRow(NamedTuple):
    id: str
    created_at: float
    data: Json
    type: str  # empty in 1.x
    is_copied: bool  # by a fork, from the session that sent it


Parts = Callable[[MessageRow], list[Json]]  # reads a message's parts from the database


def model_of(message: MessageRow) -> tuple[str | None, str | None]:
    """The id of the model and that of its provider. Only a reply of 1.x has them outside `model`."""
    is_v1_reply = not message.type and message.data.get("role") == "assistant"
    fields = message.data if is_v1_reply else as_dict(message.data.get("model"))
    return as_name(fields.get("id" if message.type else "modelID")), as_name(fields.get("providerID"))


def ended_at(message: MessageRow) -> float:
    return as_time(as_dict(message.data.get("time")).get("completed"))


def is_under_way(message: MessageRow) -> bool:
    data = message.data
    return not (usage_of(data) or ended_at(message) or data.get("error") or data.get("finish"))


def results_id(message: MessageRow) -> str:
    """The id of the entry that holds this message's tool results."""
    has_own_entry = message.data.get("finish") == "tool-calls" and usage_of(message.data) is not None
    return message.id + _RESULTS if has_own_entry else message.id


def message_id(entry_id: str) -> str:
    return entry_id.removesuffix(_RESULTS)


def usage_of(data: Json) -> TokenUsage | None:
    """opencode takes the cached tokens out of `input`, and the reasoning out of `output`."""
    tokens = as_dict(data.get("tokens"))
    cache = as_dict(tokens.get("cache"))
    cached, written = as_count(cache.get("read")), as_count(cache.get("write"))
    total = as_count(tokens.get("input")) + cached + written
    reasoning = as_count(tokens.get("reasoning"))
    output = as_count(tokens.get("output")) + reasoning
    cost = as_amount(data.get("cost"))
    return TokenUsage(total, cached, written, output, reasoning, cost) if total else None
