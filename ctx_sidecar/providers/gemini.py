"""Gemini's generateContent, whose fields may be spelled in camelCase or snake_case."""

import re

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_dict, as_name, as_text, compact_json
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Prompt, Role
from ctx_sidecar.providers import gaps
from ctx_sidecar.providers.block_builder import BlockBuilder, other_fields, role_of
from ctx_sidecar.providers.content import as_parts, read_part
from ctx_sidecar.providers.media import image_from_base64
from ctx_sidecar.providers.tools import listed_tools, output_format

_MEDIA_FIELDS = {"inlineData", "fileData"}
_UNDERSCORED = re.compile(r"_([a-z])")
# What Google documents for a call that has no signature. It stands for no thinking.
_PLACEHOLDER_SIGNATURES = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")


def parse(body: Json) -> Prompt:
    # Code Assist wraps the request, and the SDKs keep everything but the contents in `config`.
    body = _camel(body.get("request")) or _camel(body)
    config = _camel(body.get("generationConfig")) or _camel(body.get("config"))
    body = config | body
    resolution = as_name(config.get("mediaResolution"))
    builder = BlockBuilder()
    system = body.get("systemInstruction")
    builder.add_instructions("systemInstruction", as_dict(system).get("parts", system))
    for content in builder.messages("contents", body.get("contents")):
        add_content(builder, content, resolution)
    schema = output_format(
        config.get("responseJsonSchema") or config.get("responseSchema"), "generationConfig"
    )
    options = other_fields(body, "contents", "systemInstruction", "tools", "config")
    missing = [*builder.missing, *gaps.unread_fields(options, ["cachedContent"])]
    if body.get("cachedContent"):
        missing += [
            replace(gaps.CACHED_CONTENT, category=each) for each in ("systemPrompt", "tools", "conversation")
        ]
    tools = listed_tools(as_parts(body.get("tools")))
    return Prompt(tools + schema + builder.blocks, "gemini", missing, options)


def add_content(builder: BlockBuilder, content: Json, resolution: str | None = None) -> None:
    role = role_of(content)
    parts = content.get("parts", content.get("content", other_fields(content, "role")))
    for part in as_parts(parts):
        _add_part(builder, role, _camel(part), resolution)
    builder.close_message(role)


def _add_part(builder: BlockBuilder, role: Role, part: Json, resolution: str | None) -> None:
    signature = as_text(part.pop("thoughtSignature", None))
    if signature and signature not in _PLACEHOLDER_SIGNATURES:
        builder.add_thinking("", opaque=True, signature=signature)
    if call := as_dict(part.get("functionCall")):
        builder.add_call(call.get("name"), call.get("id"), call.get("args"))
    elif result := as_dict(part.get("functionResponse")):
        found = [blocks.message("tool", _result_text(result.get("response")))]
        for piece in map(_camel, as_parts(result.get("parts"))):
            if not piece.keys() & _MEDIA_FIELDS:
                builder.check_part("tool", piece)
            found.append(_media("tool", piece, resolution))
        builder.add_result_parts(result.get("id"), found, result.get("name"))
    elif part.get("thought"):
        builder.add_thinking(as_text(part.get("text")))
    elif part.keys() & _MEDIA_FIELDS:
        builder.add(_media(role, part, resolution))
    else:
        builder.add_part(role, part)


def _result_text(response: object) -> str:
    """A response's only string as it is, without JSON's escapes. Any other response as JSON."""
    values = list(as_dict(response).values())
    if len(values) == 1 and isinstance(values[0], str):
        return values[0]
    return "" if response is None else compact_json(response)


def _media(role: Role, part: Json, resolution: str | None) -> Block:
    media = _camel(part.get("inlineData") or part.get("fileData"))
    if not media:
        return read_part(role, part)
    mime_type = as_text(media.get("mimeType"))
    if not mime_type.startswith("image/"):
        return blocks.file(mime_type[:100] or "file", "", opaque=True)
    level = as_name(as_dict(part.get("mediaResolution")).get("level")) or resolution
    detail = level and level.lower().removeprefix("media_resolution_")
    return blocks.image(role, image_from_base64(as_text(media.get("data")), detail))


def _camel(value: object) -> Json:
    """The fields that are not null, in camelCase. Deeper keys stay, since they may be the user's own."""
    return {
        _UNDERSCORED.sub(lambda match: match[1].upper(), key): field
        for key, field in as_dict(value).items()
        if field is not None
    }
