"""From the events of a context to the blocks of a request."""

from collections.abc import Iterator

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Image, Prompt, Role, Source, assign
from ctx_sidecar.core.prompt.missing import not_in_transcript
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.copilot_cli.attribution import attribute
from ctx_sidecar.kernels.copilot_cli.rows import QUOTED_FIRST, QUOTED_LAST, SKILL_TEXTS, CopilotEvent
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers.block_builder import BlockBuilder
from ctx_sidecar.providers.media import image_from_base64

_NOT_STORED = [
    Missing("tools", marked("The tool definitions, which Copilot CLI does not store")),
    Missing("connectors", marked("The definitions of MCP tools, which Copilot CLI does not store")),
]
_NO_PROMPT = not_in_transcript("systemPrompt")
_NO_LISTING = not_in_transcript("skills")  # older versions' prompts have none, however many skills there are
_AROUND_SUMMARY = Missing("conversation", marked("The wording and the skills that go with the summary"))
_TRUNCATED = Missing("conversation", marked("What Copilot CLI kept when it truncated the conversation"))
_HIDDEN_THINKING = ("reasoningOpaque", "encryptedContent")


def rebuild(events: list[CopilotEvent], model: str | None) -> Prompt:
    """`model` is the one that the request goes to."""
    builder, skill = BlockBuilder(), ""
    prompts = {
        (e.data.get("role"), as_text(e.data.get("name"))): e for e in events if e.type == "system.message"
    }
    for event in prompts.values():
        builder.begin(event.id, None)
        builder.add(blocks.instructions(as_text(event.data.get("content"))))
    summary_at = next((at for at, e in enumerate(events) if e.type == "session.compaction_complete"), 0)
    for event_id, text in _quoted([event for event in events[:summary_at] if event.type == "user.message"]):
        builder.begin(event_id, event_id)
        builder.add(blocks.message("user", text))
    for kind, event_id, _, data, _ in events[summary_at:]:
        builder.begin(event_id, event_id)
        if kind in ("user.message", "system.notification"):
            builder.add(
                blocks.message("user", as_text(data.get("transformedContent") or data.get("content")))
            )
            builder.add(*_images("user", data.get("attachments")))
        elif kind == "assistant.message":
            _add_reply(builder, data, model)
        elif kind == "tool.execution_complete":
            result = as_dict(data.get("result"))
            text = as_text(result.get("content")) or as_text(as_dict(data.get("error")).get("message"))
            parts = [blocks.message("tool", text), *_images("tool", result.get("binaryResultsForLlm"))]
            builder.add_result_parts(data.get("toolCallId"), parts)
        elif kind == "skill.invoked":
            skill = as_text(data.get("content"))
        elif kind in SKILL_TEXTS:
            text = as_text(data.get("content")) or as_text(data.get("prefix")) + skill + as_text(
                data.get("suffix")
            )
            builder.add(blocks.message("user", text))
        elif kind == "session.compaction_complete":
            builder.add(assign(blocks.message("user", as_text(data.get("summaryContent"))), spans.SUMMARY))
            builder.missing.append(_AROUND_SUMMARY)
        elif kind == "session.truncation":
            builder.missing.append(_TRUNCATED)
    has_listing = any("<available_skills>" in as_text(each.data.get("content")) for each in prompts.values())
    lacking = ([] if prompts else _NO_PROMPT) + ([] if has_listing else _NO_LISTING)
    return attribute(Prompt(builder.blocks, missing=[*lacking, *_NOT_STORED, *builder.missing]))


def _quoted(typed: list[CopilotEvent]) -> list[tuple[str, str]]:
    """The messages that go with a summary, by their ids. Only the very first is ever cut short to fit."""
    texts = [(event.id, as_text(event.data.get("content"))) for event in typed]
    first = QUOTED_FIRST.take(texts) or [(key, text[: QUOTED_FIRST.characters]) for key, text in texts[:1]]
    return first + QUOTED_LAST.take(texts[len(first) :][::-1])[::-1]


def _add_reply(builder: BlockBuilder, message: Json, model: str | None) -> None:
    if same_model(as_name(message.get("model")) or model, model):  # another model's thinking is not sent
        builder.add_thinking(as_text(message.get("reasoningText")), any(map(message.get, _HIDDEN_THINKING)))
    if text := as_text(message.get("content")):
        builder.add(blocks.message("assistant", text))
    for call in as_dicts(message.get("toolRequests")):
        builder.add_call(call.get("name"), call.get("toolCallId"), call.get("arguments"))
        if server := as_name(call.get("mcpServerName")):
            made = builder.blocks[-1]
            builder.blocks[-1] = assign(made, Source("connectors", server, made.label))


def _images(role: Role, attached: object) -> Iterator[Block]:
    """Their bytes are mostly kept elsewhere."""
    for each in as_dicts(attached):
        if as_text(each.get("mimeType")).startswith("image/"):
            data = as_text(each.get("data"))
            yield blocks.image(role, image_from_base64(data) if data else Image())
