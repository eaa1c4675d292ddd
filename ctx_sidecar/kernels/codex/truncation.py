"""Where Codex sends less than it stores: the base prompt, and long tool results."""

import math
import re

from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_dicts, as_text
from ctx_sidecar.kernels.base import is_at_least

_BYTES_PER_TOKEN = 4
# Codex lets a result exceed the model's limit by a fifth.
_ALLOWANCE = 1.2
_FIRST_TO_DROP_PLANNING = "0.177"
_PLANNING = re.compile(
    r"^## (?:`update_plan`|Plan tool|Planning(?=\s+You have access to an `update_plan`))\n(?:(?!##? ).*\n?)*"
    r"|^- (?:Use the plan tool |If you create a checklist).*\n?(?:[ \t].*\n?)*",
    re.MULTILINE,
)


def base_prompt(header: Json, items: list[Json]) -> str:
    """Codex takes the planning guidance out of its own prompt unless that tool is switched on."""
    stored = as_dict(header.get("base_instructions"))
    text = as_text(stored.get("text"))
    drops_planning = is_at_least(as_text(header.get("cli_version")), _FIRST_TO_DROP_PLANNING)
    is_own = as_dict(stored.get("provenance")).get("type") == "model"
    plans = any(item.get("name") == "update_plan" for item in items)
    return _PLANNING.sub("", text) if is_own and drops_planning and not plans else text


def turn_budget(turn_context: Json) -> int | None:
    """The tokens that one result may take, in versions that state it for the turn."""
    policy = as_dict(turn_context.get("truncation_policy"))
    limit = as_count(policy.get("limit")) * _ALLOWANCE
    return int(limit / _BYTES_PER_TOKEN if policy.get("mode") == "bytes" else limit) or None


def shortened_result(result: Json, budget: int) -> Json:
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
    head, tail = (end.decode(errors="ignore") for end in (data[: kept // 2], data[-kept // 2 :]))
    return f"{head}…{math.ceil(len(data) / _BYTES_PER_TOKEN) - budget} tokens truncated…{tail}"
