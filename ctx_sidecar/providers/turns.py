"""Telling a request that a tool loop sent from one that a prompt began, without parsing its whole body."""

from ctx_sidecar.core.json_values import Json, as_dicts, as_text


def ends_in_tool_result(body: Json) -> bool:
    items = as_dicts(body.get("messages") or body.get("input") or body.get("contents"))
    last = items[-1] if items else {}
    if last.get("role") in ("tool", "function") or as_text(last.get("type")).endswith("_output"):
        return True
    return any(map(_is_result, as_dicts(last.get("content") or last.get("parts"))))


def _is_result(part: Json) -> bool:
    return part.get("type") == "tool_result" or "functionResponse" in part or "function_response" in part
