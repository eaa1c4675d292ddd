"""What both versions' requests share: their order, reasoning, attachments, and what is not stored."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_dict, as_name, as_text
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Prompt, Role
from ctx_sidecar.core.prompt.missing import setup_command
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.kernels.base import Kernel
from ctx_sidecar.kernels.opencode.rows import MessageRow, model_of, results_id
from ctx_sidecar.protocol.base import Category, Missing
from ctx_sidecar.providers.media import image_from_url

_NOT_STORED: dict[Category, str] = {
    "systemPrompt": marked("The system prompt, which {kernel} does not store"),
    "tools": marked("The tool definitions, which {kernel} does not store"),
}
INLINED_TYPES = ("text/plain", "application/x-directory")  # attachments that are sent as text
_HIDDEN_CONTENT = ("reasoningEncryptedContent", "redactedData")
_SIGNATURES = ("signature", "thoughtSignature", "reasoningOpaque")


def assemble(
    rendered: Iterable[tuple[MessageRow, list[list[Block]]]], kernel: Kernel, connectors: Missing
) -> Prompt:
    """The prompt of these rows, oldest first, each with the blocks of the messages that it becomes."""
    sent = [(row, message) for row, messages in rendered for message in messages if message]
    found: list[Block] = []
    for number, (row, message) in enumerate(sent):
        entry_id = results_id(row) if message[0].role == "tool" else row.id
        found += (replace(block, source=row.id, message=number, entry_id=entry_id) for block in message)
    gaps = [
        Missing(category, tr(what, kernel=kernel.title), setup_command(kernel.name))
        for category, what in _NOT_STORED.items()
    ]
    return kernel.attribute(Prompt(found, missing=[*gaps, connectors]))


def back_to(oldest_id: object, newest_first: Iterator[MessageRow]) -> Iterator[MessageRow]:
    """The rows down to that one, inclusive. Without an id, none."""
    for message in newest_first if oldest_id else ():
        yield message
        if message.id == oldest_id:
            return


def keeps_thinking(message: MessageRow) -> bool:
    """Through GitHub Copilot, the input grows by Claude's earlier thinking, but not by GPT's or Gemini's."""
    model, provider = model_of(message)
    return not as_text(provider).startswith("github-copilot") or "claude" in as_text(model)


def thinking(text: str, provider_fields: Iterable[object]) -> list[Block]:
    """One block, opaque if the model reads more than the text; no block for a part that holds nothing."""
    keys = _HIDDEN_CONTENT if text else _HIDDEN_CONTENT + _SIGNATURES
    opaque = any(as_dict(fields).get(key) for fields in provider_fields for key in keys)
    return [blocks.thinking(text, opaque=opaque)] if text or opaque else []


def attachment(role: Role, file: Json, url: object) -> Block:
    """An image, or a file of unknown size. 1.x calls its name `filename`."""
    if as_text(file.get("mime")).startswith("image/"):
        return blocks.image(role, image_from_url(as_text(url)))
    name = as_name(file.get("filename")) or as_name(file.get("name")) or "file"
    return replace(blocks.file(name, "", opaque=True), role=role)


def result(call: Block, text: str, attached: Iterable[Block] = ()) -> list[Block]:
    media = (replace(block, group=call.group, tool=call.tool, call_id=call.call_id) for block in attached)
    return [blocks.tool_result(call, call.call_id, text), *media]
