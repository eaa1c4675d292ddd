"""Checks a breakdown against the body that the stub received. It shares no code with the product."""

import json
from itertools import zip_longest

from tests.live.stub_model import Request

# Fields under which the four APIs nest what a model reads, in the order in which it reads them.
_TEXT_FIELDS = (
    *("system", "instructions", "systemInstruction", "messages", "input", "contents", "parts"),
    *("reasoning_content", "thinking", "summary", "content", "text", "output", "tool_calls"),
)
_NOT_PROMPT = "x-anthropic-billing-header:"


def assert_breakdown_equals(breakdown: dict, request: Request):
    """The parts hold every definition, call and text of the request, each once, and nothing else.

    The breakdown must have been asked for with includeText. White space between texts is not compared.
    """
    assert breakdown["coverage"] == "complete", breakdown["missing"]
    texts = [part["text"] for part in breakdown["parts"] if part.get("text")]
    sent = []
    for kind, value in _pieces(request.body):
        if kind == "text":
            sent.append(value)
            continue
        matches = _is_definition if kind == "definition" else _is_value
        found = next((text for text in texts if matches(text, value)), None)
        assert found is not None, f"no part holds the {kind} {str(value)[:300]}"
        texts.remove(found)
    _assert_same_text("".join("".join(texts).split()), "".join("".join(sent).split()))


def sources_of(breakdown: dict, text: str) -> set[tuple[str, str]]:
    """The category and group of each part that holds this text."""
    return {(part["category"], part["group"]) for part in breakdown["parts"] if text in part.get("text", "")}


def _pieces(node):
    """("text" | "definition" | "value", content) for everything below this node."""
    match node:
        case str() if not node.startswith(_NOT_PROMPT):
            yield "text", node
        case list():
            for item in node:
                yield from _pieces(item)
        case {"function": {"arguments": value}} | {"type": "function_call", "arguments": value}:
            yield "value", value
        case {"type": "tool_use" | "custom_tool_call", "input": value} | {"functionCall": {"args": value}}:
            yield "value", value
        case {"type": "tool_search_call", "arguments": value} | {"functionResponse": {"response": value}}:
            yield "value", value
        case {"type": "tool_reference", "tool_name": name}:
            yield "text", name
        case dict():
            yield from _definitions(node.get("tools", []), node)
            for name in _TEXT_FIELDS:
                yield from _pieces(node.get(name))


def _definitions(tools, holder):
    for tool in tools:
        if members := tool.get("tools") or tool.get("functionDeclarations"):
            yield from _definitions(members, holder)
        elif tool.get("defer_loading") and "messages" in holder and not _is_referenced(tool, holder):
            continue
        else:
            yield "definition", tool.get("function") or tool.get("custom") or tool


def _is_referenced(tool, body):
    return f'"tool_name": {json.dumps(tool["name"])}' in json.dumps(body["messages"])


def _is_definition(text, tool):
    held = _parsed(text)
    if not isinstance(held, dict) or "name" not in held:
        return False
    schema = tool.get("parameters") or tool.get("input_schema") or tool.get("parametersJsonSchema")
    return (
        str(held["name"]).endswith(tool.get("name", ""))  # it may have gained its namespace
        and held.get("description", "") == tool.get("description", "")
        and (schema is None or held.get("parameters") == schema)
    )


def _is_value(text, value):
    """Arguments and Gemini's results are JSON, in whatever layout; a lone field may stand bare."""
    value = _parsed(value) if isinstance(value, str) else value
    return _parsed(text) == value or (isinstance(value, dict) and list(value.values()) == [text])


def _parsed(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def _assert_same_text(held, sent):
    """Shows only the first difference, because pytest takes minutes to compare two prompts."""
    differences = (at for at, (ours, theirs) in enumerate(zip_longest(held, sent)) if ours != theirs)
    start = max(0, next(differences, 0) - 60)
    same = held == sent
    assert same, (
        f"the parts hold\n  {held[start : start + 240]}\nbut this was sent\n  {sent[start : start + 240]}"
    )


def copied_replies(direct, session=None):
    """Whether each measured reply of a session is a fork's copy, oldest first."""
    with direct.view(session) as view:
        entries = [getattr(step, "entry", None) for step in view.steps()]
    return [entry.reply.is_copied for entry in entries if entry and entry.reply and entry.reply.usage][::-1]
