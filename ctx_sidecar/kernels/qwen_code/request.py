"""From the rows of a context to the blocks of a request."""

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_text
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.prompt.missing import not_in_transcript
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.kernels.qwen_code import rows
from ctx_sidecar.kernels.qwen_code.attribution import attribute
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers.block_builder import BlockBuilder
from ctx_sidecar.providers.gemini import add_content

_NOT_STORED = [
    Missing("systemPrompt", marked("The system prompt and the reminders, which Qwen Code does not store")),
    Missing("tools", marked("The tool definitions, which Qwen Code does not store")),
    Missing(
        "connectors",
        marked("The list of MCP tools and their servers' instructions, which Qwen Code does not store"),
    ),
    *not_in_transcript("skills"),
]


def rebuild(context: list[Json]) -> Prompt:
    sent: list[tuple[str, Json]] = []
    for row in context:
        row_id, kind = as_text(row.get("uuid")), rows.kind_of(row)
        if kind == "chat_compression":
            sent += ((row_id, content) for content in as_dicts(rows.payload_of(row).get("compressedHistory")))
        elif kind != "slash_command":
            sent.append((row_id, as_dict(row.get("message"))))
        elif sent and sent[-1][1].get("parts") == [{"text": rows.command_run_locally(row)}]:
            sent.pop()
    builder = BlockBuilder()
    for row_id, content in sent:
        builder.begin(row_id, row_id)
        add_content(builder, content)
    return attribute(Prompt(builder.blocks, missing=list(dict.fromkeys(_NOT_STORED + builder.missing))))
