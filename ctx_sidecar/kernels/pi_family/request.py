"""Rebuilding a request from a session file, as the kernel does when it resumes one."""

from collections.abc import Iterator
from itertools import islice

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_dicts, as_list, as_name, as_text, as_time
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Prompt
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.pi_family.header import FileHeader
from ctx_sidecar.kernels.pi_family.messages import MessageReader, text_of
from ctx_sidecar.kernels.pi_family.rows import linear_id, message_of
from ctx_sidecar.kernels.tree import TreeNode
from ctx_sidecar.protocol.base import Api, Category, Missing

_APIS: dict[str, Api] = {
    "openai-completions": "openai-chat",
    "openai-responses": "openai-responses",
    "openai-codex-responses": "openai-responses",
    "azure-openai-responses": "openai-responses",
    "anthropic-messages": "anthropic-messages",
    "google-generative-ai": "gemini",
    "google-vertex": "gemini",
    "google-gemini-cli": "gemini",
}
_GAPS: dict[Category, str] = {
    "systemPrompt": "The system prompt is not in the transcript",
    "tools": "Tool definitions are not in the transcript",
    "connectors": "MCP definitions and instructions are not in the transcript",
    "skills": "The skill listing is not in the transcript",
    "conversation": "Results that were pruned after this request are gone",
}

_Rows = list[tuple[str, Json]]  # each with its entry's id


def rebuild(file: JsonlFile, header: FileHeader, ancestry: Iterator[TreeNode], reply: Entry | None) -> Prompt:
    """The request that these nodes, newest first, made for the reply, or with None would make now."""
    kernel = header.info.kernel
    history, system_rows = _in_context(file, header, ancestry)
    messages = [message_of(row) for _, row in history]
    reader = MessageReader(file.path, reply.model if reply else None, keeps_all_thinking=kernel == "omp")
    preamble, lacking = _preamble(system_rows)
    if reply and reply.at and any(as_time(message.get("prunedAt")) > reply.at for message in messages):
        lacking.append("conversation")
    missing = [Missing(category, _GAPS[category], f"ctx-sidecar setup {kernel}") for category in lacking]
    apis = [as_text(message.get("api")) for message in messages if message.get("role") == "assistant"]
    levels = [row.get("thinkingLevel") for _, row in history if row.get("type") == "thinking_level_change"]
    return Prompt(
        blocks=preamble + reader.blocks(_edited(history)),
        api=_APIS.get(apis[-1]) if apis else None,
        missing=missing,
        options={"reasoning_effort": levels[-1]} if levels else {},
    )


def _in_context(
    file: JsonlFile, header: FileHeader, ancestry: Iterator[TreeNode]
) -> tuple[_Rows, list[Json]]:
    """The rows that are sent, and those that define the prompt and tools, both oldest first."""
    history: _Rows = []
    compaction: _Rows = []  # the latest one, which stands for all that it did not keep
    system_rows: list[Json] = []
    first_kept, history_done, system_done = None, False, not header.stores_prompt
    for node in ancestry:
        data, row_type = node.row.data, node.row.data.get("type")
        if row_type == "session_init" or message_of(data).get("role") == "system":
            if not (compaction and system_done):
                system_rows.append(message_of(data) or data)
        elif row_type == "compaction" and not compaction and not history_done:
            compaction, first_kept = [(node.id, data)], _first_kept(file, data)
            history_done = first_kept is None
            if checkpoint := as_dict(data.get("systemMessage")):
                system_rows.append(checkpoint)
                system_done = True
        elif row_type == "reset_boundary":
            history_done = True
        elif row_type != "compaction" and not history_done:
            history.append((node.id, data))
        history_done = history_done or node.id == first_kept
        if history_done and system_done:
            break
    return compaction + history[::-1], system_rows[::-1]


def _first_kept(file: JsonlFile, compaction: Json) -> str | None:
    if as_dict(compaction.get("preserveData")).get("openaiRemoteCompaction"):
        return None  # the provider's payload stands in for the kept entries
    if "firstKeptEntryIndex" in compaction:
        row = next(islice(file.forward(), as_count(compaction["firstKeptEntryIndex"]), None), None)
        return linear_id(row) if row else None
    return as_name(compaction.get("firstKeptEntryId"))


def _edited(history: _Rows) -> Iterator[tuple[str, Json]]:
    """pi prunes by appending edits. The latest one wins, and one without a replacement drops its target."""
    edits = {as_text(row.get("targetId")): row for _, row in history if row.get("type") == "context_edit"}
    for entry_id, row in history:
        if entry_id not in edits:
            yield entry_id, row
        elif (replacement := edits[entry_id].get("replacement")) is not None:
            content = {"content": as_dict(replacement).get("content", replacement)}
            yield entry_id, row | ({"message": message_of(row) | content} if "message" in row else content)


def _preamble(system_rows: list[Json]) -> tuple[list[Block], list[Category]]:
    """The prompt and tools after every patch, and the categories that stay unknown."""
    if not system_rows:
        return [], ["systemPrompt", "tools", "connectors", "skills"]
    if system_rows[0].get("type") == "session_init":
        stored = system_rows[0].get("systemPrompt")
        text = as_text(stored) or "\n\n".join(map(as_text, as_list(stored)))
        return [blocks.instructions(text, source="system prompt")], ["tools"]
    texts: list[str] = []
    sections: Json = {}
    tools: dict[str, Json] = {}
    for row in system_rows:
        texts.append(text_of(row.get("content")))
        sections |= as_dict(row.get("sections"))
        for removed in as_list(row.get("toolsRemoved")):
            tools.pop(as_text(removed) or as_text(as_dict(removed).get("name")), None)
        tools |= {
            name: tool for tool in as_dicts(row.get("toolsAdded")) if (name := as_name(tool.get("name")))
        }
    prompt = "\n\n".join(filter(None, [*texts, *map(as_text, sections.values())]))
    found = [blocks.instructions(prompt, source="system prompt", message=0)] if prompt else []
    for name, tool in tools.items():
        description = as_text(tool.get("description"))
        found.append(blocks.definition(name, description, tool.get("parameters"), source="tools"))
    return found, []
