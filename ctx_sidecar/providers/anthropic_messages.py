"""Anthropic's Messages API."""

from collections.abc import Iterator

from msgspec.structs import replace

from ctx_sidecar.core import blocks
from ctx_sidecar.core.loose import Json, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.prompt import Missing, Prompt, Role
from ctx_sidecar.providers.content import as_parts
from ctx_sidecar.providers.history import History, other_fields, role_of
from ctx_sidecar.providers.tools import attributed, listed_tools, output_format, server_namespace


def parse(body: Json) -> Prompt:
    history = History()
    history.add_instructions("system", body.get("system"))
    system_blocks = len(history.blocks)
    loaded: set[str] = set()
    for message in history.messages("messages", body.get("messages")):
        role = role_of(message)
        for part in as_parts(message.get("content")):
            if part.get("type") == "compaction" and part.get("content"):
                # The provider ignores every message before its own summary.
                del history.blocks[system_blocks:]
                loaded.clear()
            loaded.update(_references(part))
            _add_part(history, role, part)
        history.close_message(role)
    reply_format = as_dict(body.get("output_config")).get("format") or body.get("output_format")
    schema = output_format(as_dict(reply_format).get("schema"), "output_config")
    remote = Missing("connectors", "The tools that the provider fetches from the servers in mcp_servers")
    return Prompt(
        listed_tools(body.get("tools"), loaded) + schema + history.blocks,
        "anthropic-messages",
        [remote] if body.get("mcp_servers") else [],
        other_fields(body, "system", "messages", "tools", "mcp_servers"),
    )


def add_content(history: History, role: Role, content: object) -> None:
    for part in as_parts(content):
        _add_part(history, role, part)


def _add_part(history: History, role: Role, part: Json) -> None:
    kind = as_text(part.get("type"))
    if kind == "thinking":
        text, signature = as_text(part.get("thinking")), part.get("signature")
        # Where the text was not asked for, the signature alone carries the thinking.
        history.add_thinking(text, opaque=not text and bool(signature), signature=signature)
    elif kind == "redacted_thinking":
        history.add_thinking("", opaque=True, signature=part.get("data"))
    elif kind == "compaction":
        history.blocks.append(blocks.summary(as_text(part.get("content")), **history.place))
    elif kind.endswith("tool_use"):
        namespace = server_namespace(part.get("server_name"))
        history.add_call(part.get("name"), part.get("id"), part.get("input"), namespace)
    elif kind.endswith("tool_result"):
        _add_result(history, part)
    else:
        history.add_part(role, part)


def _add_result(history: History, part: Json) -> None:
    call_id = part.get("tool_use_id")
    content = [piece for piece in as_parts(part.get("content")) if not _is_reference(piece)]
    names = list(_references(part))
    if content or not names:
        history.add_result(call_id, content)
    history.blocks += [attributed(replace(history.empty_result(call_id), text=name), name) for name in names]


def _is_reference(piece: Json) -> bool:
    return piece.get("type") == "tool_reference" or "tool_references" in piece


def _references(part: Json) -> Iterator[str]:
    """The deferred tools that a search found, whether the client or the provider ran it."""
    for piece in [part, *as_parts(part.get("content"))]:
        for reference in [piece, *as_dicts(piece.get("tool_references"))]:
            if reference.get("type") == "tool_reference" and (name := as_name(reference.get("tool_name"))):
                yield name
