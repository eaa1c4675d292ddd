"""Rebuilding a request's `contents` from the messages that were in the list when it was sent."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_text
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.kernels.gemini_cli.attribution import attribute
from ctx_sidecar.kernels.gemini_cli.rows import ChatMessage, as_parts, results_id
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers import parse_request

_NOT_STORED = [
    Missing("systemPrompt", marked("The system instruction, which Gemini CLI does not store")),
    Missing("tools", marked("The tool definitions, which Gemini CLI does not store")),
    Missing("connectors", marked("The definitions of MCP tools, which Gemini CLI does not store")),
    Missing("skills", marked("The list of skills, which is part of the system instruction")),
]
_CALL_FIELDS = ("id", "name", "args")  # the others are stored, but not sent
_SIGNATURES = Missing("conversation", marked("Thought signatures, which are sent back but not always stored"))
_SUMMARY = Missing(
    "conversation", marked("The summary and the turns it kept, which older versions do not store")
)


class _Content(NamedTuple):
    entry_id: str
    role: str
    parts: list[Json]


def rebuild(messages: list[ChatMessage], stores_summaries: bool) -> Prompt:
    missing = list(_NOT_STORED)
    compressions = [at for at, message in enumerate(messages) if message.is_compression_notice]
    if compressions and not stores_summaries:
        messages = messages[_start_of_turn(messages, compressions[-1]) :]
        missing.append(_SUMMARY)
    if any(as_count(as_dict(message.data.get("tokens")).get("thoughts")) for message in messages):
        missing.append(_SIGNATURES)
    contents = [content for content in _contents([each for each in messages if each.role]) if content.parts]
    body = {"contents": [{"role": content.role, "parts": content.parts} for content in contents]}
    prompt = parse_request("gemini", body)
    placed = [replace(block, entry_id=contents[block.message or 0].entry_id) for block in prompt.blocks]
    return attribute(replace(prompt, blocks=placed, missing=missing))


def _start_of_turn(messages: list[ChatMessage], notice_at: int) -> int:
    """Where the history starts after a compression. The pending prompt is stored before the notice."""
    return notice_at - 1 if notice_at and messages[notice_at - 1].role == "user" else notice_at


def _contents(messages: list[ChatMessage]) -> Iterator[_Content]:
    for at, message in enumerate(messages):
        # Summaries of thoughts are for the screen only.
        parts = [part for part in message.parts if not part.get("thought")]
        if message.role == "user":
            yield _Content(message.id, "user", parts)
            continue
        if not any("functionCall" in part for part in parts):
            parts += (
                {"functionCall": {key: call.get(key) for key in _CALL_FIELDS}} for call in message.calls
            )
        yield _Content(message.id, "model", parts)
        # Newer versions store the results twice: inside the reply, and in a message that follows.
        following = takewhile(lambda each: each.role == "user", messages[at + 1 :])
        if not any("functionResponse" in part for each in following for part in each.parts):
            yield _Content(results_id(message), "user", list(_results(message)))


def _results(reply: ChatMessage) -> Iterator[Json]:
    """The results stored in a reply, each once: a patch gives each call those of all its siblings."""
    earlier: list[object] = []
    for call in reply.calls:
        result = call.get("result")
        if text := as_text(result):
            answer = {"id": call.get("id"), "name": call.get("name"), "response": {"output": text}}
            yield {"functionResponse": answer}
        elif result not in earlier:
            earlier.append(result)
            yield from as_parts(result)
