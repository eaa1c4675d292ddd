"""The blocks that each entry of a session file sends."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Image, assign
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.kernels.pi_family.attribution import server_of
from ctx_sidecar.providers.media import image_from_base64, image_from_bytes

_BLOB = re.compile(r"blob:sha256:([0-9a-f]{64})")
_IMAGE_HEAD_BYTES = 256 << 10


def text_of(content: object) -> str:
    return as_text(content) or "\n".join(
        as_text(item.get("text")) for item in as_dicts(content) if "text" in item
    )


class MessageReader:
    def __init__(self, path: Path, model: str | None, keeps_all_thinking: bool) -> None:
        self._path, self._model, self._keeps_all_thinking = path, model, keeps_all_thinking
        self._found: list[Block] = []
        self._call_places: dict[str | None, int] = {}
        self.thinkers: set[str | None] = set()  # the models whose thinking was met, sent or not

    def sends_thinking_of(self, model: str | None) -> bool:
        """pi leaves out the thinking of any model but the one that it is asking."""
        return self._keeps_all_thinking or self._model is None or same_model(model, self._model)

    def blocks(self, rows: Iterable[tuple[str, Json]], first_number: int = 1) -> list[Block]:
        """The blocks of these rows, each given with its entry's id. A reader serves for one call."""
        for number, (entry_id, row) in enumerate(rows, start=first_number):
            source = f"entry {entry_id}"
            for block in self._of_row(row):
                if block.kind == "toolCall":
                    self._call_places[block.call_id] = len(self._found)
                self._found.append(replace(block, entry_id=entry_id, source=source, message=number))
        return self._found

    def _of_row(self, row: Json) -> Iterator[Block]:
        match row.get("type"):
            case "message":
                yield from self._of_message(as_dict(row.get("message")))
            case "custom_message":
                yield from self._of_user(row)
            case "branch_summary":
                yield blocks.summary(as_text(row.get("summary")))
            case "compaction":
                yield from self._of_compaction(row)

    def _of_message(self, message: Json) -> Iterator[Block]:
        if message.get("excludeFromContext"):
            return
        match message.get("role"):
            case "assistant":
                if message.get("stopReason") not in ("error", "aborted"):
                    yield from self._of_reply(message)
            case "toolResult":
                yield from self._of_result(message)
            case "bashExecution" | "pythonExecution":
                command = as_text(message.get("command") or message.get("code"))
                ran = blocks.message("user", f"{command}\n{as_text(message.get('output'))}")
                yield replace(ran, group="user commands", label="user command")
            case "fileMention":
                for file in as_dicts(message.get("files")):
                    yield blocks.file(as_text(file.get("path")), as_text(file.get("content")))
                    if picture := as_dict(file.get("image")):
                        yield blocks.image("user", self._image(picture))
            case "branchSummary" | "compactionSummary":
                yield blocks.summary(as_text(message.get("summary")))
            case _:
                yield from self._of_user(message)

    def _of_reply(self, message: Json) -> Iterator[Block]:
        if isinstance(message.get("content"), str):
            yield blocks.message("assistant", message["content"])
        for item in as_dicts(message.get("content")):
            match item.get("type"):
                case "toolCall":
                    tool, call_id = as_text(item.get("name")), _call_id(item.get("id"))
                    yield blocks.tool_call(tool, call_id, item.get("arguments", {}))
                case "thinking" | "redactedThinking":
                    model = as_name(message.get("model"))
                    self.thinkers.add(model)
                    if self.sends_thinking_of(model):
                        yield from _thinking(item)
                case "text" if as_text(item.get("text")):
                    yield blocks.message("assistant", item["text"])

    def _of_result(self, message: Json) -> Iterator[Block]:
        call_id = _call_id(message.get("toolCallId"))
        where = self._call_places.get(call_id)
        call = (
            blocks.tool_call(as_text(message.get("toolName")), call_id, {})
            if where is None
            else self._found[where]
        )
        # Only the result says which server a call went to.
        if source := server_of(message):
            call = assign(call, source)
            if where is not None:
                self._found[where] = call
        yield blocks.tool_result(call, call_id, text_of(message.get("content")))
        for item in as_dicts(message.get("content")):
            if item.get("type") == "image":
                yield blocks.image("tool", self._image(item), call_id=call_id, tool=call.tool)

    def _of_compaction(self, row: Json) -> Iterator[Block]:
        preserved = as_dict(row.get("preserveData"))
        if preserved.get("openaiRemoteCompaction"):
            yield blocks.summary("", opaque=True)
            return
        archive = as_dict(preserved.get("snapcompact"))
        for text in filter(None, map(as_text, (row.get("summary"), archive.get("textHead")))):
            yield blocks.summary(text)
        for frame in as_dicts(archive.get("frames")):
            yield replace(
                blocks.image("user", self._image(frame)), group="summaries", label="archived history"
            )
        if tail := as_text(archive.get("textTail")):
            yield blocks.summary(tail)

    def _of_user(self, message: Json) -> Iterator[Block]:
        content = message.get("content")
        for item in [{"text": content}] if isinstance(content, str) else as_dicts(content):
            if item.get("type") == "image":
                yield blocks.image("user", self._image(item))
            elif text := as_text(item.get("text")):
                yield blocks.message("user", text)

    def _image(self, item: Json) -> Image:
        data = as_text(item.get("data"))
        if not data.startswith("blob:"):
            return image_from_base64(data)
        name = _BLOB.fullmatch(data)
        for blob in (folder / "blobs" / name[1] for folder in self._path.parents[:5]) if name else ():
            try:
                if not blob.is_symlink():
                    with open_regular(blob) as file:
                        return image_from_bytes(file.read(_IMAGE_HEAD_BYTES))
            except (SidecarError, OSError):
                continue
        return Image()


def _thinking(item: Json) -> Iterator[Block]:
    text = as_text(item.get("thinking"))
    signature = as_text(item.get("thinkingSignature") or item.get("data"))
    is_sealed = item.get("redacted") or "data" in item or "encrypted_content" in signature
    if text or is_sealed or signature:
        yield blocks.thinking(text, opaque=bool(is_sealed) or not text, signature_length=len(signature))


def _call_id(stored: object) -> str | None:
    """For the Responses API the kernels store `call id|item id`."""
    return as_name(as_text(stored).partition("|")[0])
