"""Content parts that are no call and no result: text, pictures, files, and kinds that we do not know.

Gateways pass one API's parts through another, so all APIs share this reading.
"""

import re

from ctx_sidecar.core.json_values import Json, as_dict, as_name, as_text, compact_json
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Image, Role
from ctx_sidecar.providers.media import image_from_base64, image_from_url

_IMAGES = ("image", "image_url", "input_image", "computer_screenshot")
_FILES = ("document", "file", "input_file", "container_upload")
_RECORDINGS = ("input_audio", "audio", "audio_url", "video_url", "input_video")
_TEXTS = (None, "text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal")
# Read as JSON, which is close to what the model sees.
_STRUCTURED = ("search_result", "encrypted_content", "executableCode", "codeExecutionResult")
_BESIDE_CONTENT = ("cache_control", "cachePoint", "partMetadata", "thought")
_BOOKKEEPING = ("type", "id", "call_id", "tool_use_id", "status", "role", "cache_control")
_ENCODED = re.compile(r"data:[\w/+.=;-]{0,100};base64,|[A-Za-z0-9+/_-]{256}[A-Za-z0-9+/_=\r\n-]*\Z")
_DEEPEST = 50


def as_parts(content: object) -> list[Json]:
    """Content as a list of parts, whether it is a string, one part or a list of either."""
    items = content if isinstance(content, list) else [content]
    return [item if isinstance(item, dict) else _text_part(item) for item in items if item is not None]


def read_part(role: Role, part: Json) -> Block:
    kind = part.get("type")
    if kind in _IMAGES:
        return blocks.image(role, _picture(part))
    if kind in _FILES:
        return _file(part)
    if kind in _RECORDINGS:
        return blocks.file("audio or video", "", opaque=True)
    for key in ("text", "refusal"):
        if isinstance(part.get(key), str):
            return blocks.message(role, part[key])
    text, opaque = readable(part)
    return blocks.message(role, text, opaque=opaque)


def unknown_type(part: Json) -> object | None:
    """The type of a part that `read_part` can only guess at. A part with no type goes by its first field."""
    kind = part.get("type")
    if kind in _TEXTS and any(isinstance(part.get(key), str) for key in ("text", "refusal")):
        return None
    if kind is None:
        kind = next((key for key in part if key not in _BESIDE_CONTENT and part[key] is not None), None)
        return None if kind in _STRUCTURED else kind
    return None if kind in (*_IMAGES, *_FILES, *_RECORDINGS, *_STRUCTURED) else kind


def readable(item: Json) -> tuple[str, bool]:
    """An item of no known kind as JSON, and whether encoded content had to be left out of it."""
    left_out: list[object] = []
    fields = _without_encoded({key: item[key] for key in item if key not in _BOOKKEEPING}, left_out, 0)
    return compact_json(fields) if fields else "", bool(left_out)


def _without_encoded(value: object, left_out: list[object], depth: int) -> object:
    if depth > _DEEPEST or (isinstance(value, str) and _ENCODED.match(value)):
        left_out.append(value)
        return None
    if isinstance(value, list):
        return [_without_encoded(item, left_out, depth + 1) for item in value]
    if isinstance(value, dict):
        sealed = {key for key in value if key.startswith("encrypted_")}
        if value.get("type") == "base64":
            sealed.add("data")
        left_out.extend(value[key] for key in sealed if value.get(key))
        return {key: _without_encoded(value[key], left_out, depth + 1) for key in value if key not in sealed}
    return value


def _text_part(value: object) -> Json:
    return {"type": "text", "text": value if isinstance(value, str) else compact_json(value)}


def _picture(part: Json) -> Image:
    holder = as_dict(part.get("image_url")) or as_dict(part.get("source")) or part
    detail = as_name(holder.get("detail")) or as_name(part.get("detail"))
    if encoded := as_text(holder.get("data")):
        return image_from_base64(encoded, detail)
    return image_from_url(as_text(holder.get("url")) or as_text(part.get("image_url")), detail)


def _file(part: Json) -> Block:
    name = as_name((as_dict(part.get("file")) or part).get("filename")) or "document"
    source = as_dict(part.get("source"))
    if source.get("type") not in ("text", "content"):
        return blocks.file(name, "", opaque=True)
    pieces = [part.get("title"), part.get("context"), source.get("data")]
    inner = as_parts(source.get("content"))
    pieces += [piece.get("text") for piece in inner]
    text = "\n".join(filter(None, map(as_text, pieces)))
    return blocks.file(name, text, opaque=any("text" not in piece for piece in inner))
