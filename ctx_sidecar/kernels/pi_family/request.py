"""Rebuilding a request from a session file, as the kernel does when it resumes one."""

from collections.abc import Iterator
from itertools import islice

from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_dicts, as_list, as_name, as_text, as_time
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Prompt
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.pi_family.header import FileHeader
from ctx_sidecar.kernels.pi_family.messages import MessageReader, text_of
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
_NOT_STORED: dict[Category, str] = {
    "systemPrompt": "The system prompt is not in the transcript",
    "tools": "Tool definitions are not in the transcript",
    "connectors": "MCP definitions and instructions are not in the transcript",
    "skills": "The skill listing is not in the transcript",
}


class ContextReader:
    """`answered_at` is the time of the request's reply, or None for a request that is still to come."""

    def __init__(
        self, file: JsonlFile, header: FileHeader, model: str | None, answered_at: float | None
    ) -> None:
        self._file, self._header, self._answered_at = file, header, answered_at
        self._model = model
        self._fix = f"ctx-sidecar setup {header.info.kernel}"

    def prompt(self, ancestry: Iterator[TreeNode]) -> Prompt:
        history, system_rows = self._in_context(ancestry)
        replies = [message for node in history if (message := _message(node)).get("role") == "assistant"]
        reader = MessageReader(
            self._file.path, self._model, keeps_all_thinking=self._header.info.kernel == "omp"
        )
        conversation = list(reader.blocks(_edited(history)))
        preamble, lacking = _preamble(system_rows)
        missing = [Missing(category, _NOT_STORED[category], self._fix) for category in lacking]
        if self._answered_at and any(
            as_time(_message(n).get("prunedAt")) > self._answered_at for n in history
        ):
            missing.append(
                Missing("conversation", "Results that were pruned after this request are gone", self._fix)
            )
        api = _APIS.get(as_text(replies[-1].get("api"))) if replies else None
        levels = [
            n.row.data.get("thinkingLevel")
            for n in history
            if n.row.data.get("type") == "thinking_level_change"
        ]
        return Prompt(
            preamble + conversation, api, missing, {"reasoning_effort": levels[-1]} if levels else {}
        )

    def _in_context(self, ancestry: Iterator[TreeNode]) -> tuple[list[TreeNode], list[Json]]:
        """The entries that are sent, and those that define the prompt and tools, both oldest first."""
        history: list[TreeNode] = []
        system_rows: list[Json] = []
        compaction, first_kept, history_done, system_done = None, None, False, not self._header.stores_prompt
        for node in ancestry:
            data, row_type = node.row.data, node.row.data.get("type")
            if row_type == "session_init" or _message(node).get("role") == "system":
                if not (compaction and system_done):
                    system_rows.append(_message(node) or data)
            elif row_type == "compaction" and compaction is None and not history_done:
                compaction, first_kept = node, self._first_kept(node)
                history_done = first_kept is None
                if checkpoint := as_dict(data.get("systemMessage")):
                    system_rows.append(checkpoint)
                    system_done = True
            elif row_type == "reset_boundary":
                history_done = True
            elif row_type != "compaction" and not history_done:
                history.append(node)
            history_done = history_done or node.id == first_kept
            if history_done and system_done:
                break
        return ([compaction] if compaction else []) + history[::-1], system_rows[::-1]

    def _first_kept(self, compaction: TreeNode) -> str | None:
        data = compaction.row.data
        if as_dict(data.get("preserveData")).get("openaiRemoteCompaction"):
            return None  # the provider's payload stands in for the kept entries
        if "firstKeptEntryIndex" in data:
            row = next(islice(self._file.forward(), as_count(data["firstKeptEntryIndex"]), None), None)
            return (as_name(row.data.get("id")) or f"@{row.offset}") if row else None
        return as_name(data.get("firstKeptEntryId"))


def _message(node: TreeNode) -> Json:
    return as_dict(node.row.data.get("message"))


def _edited(history: list[TreeNode]) -> Iterator[tuple[str, Json]]:
    """pi prunes by appending edits. The latest one wins, and one without a replacement drops its target."""
    rows = [node.row.data for node in history]
    edits = {
        as_text(row.get("targetId")): row.get("replacement")
        for row in rows
        if row.get("type") == "context_edit"
    }
    for node in history:
        data = node.row.data
        if node.id not in edits:
            yield node.id, data
        elif (replacement := edits[node.id]) is not None:
            content = {"content": as_dict(replacement).get("content", replacement)}
            yield node.id, data | ({"message": _message(node) | content} if "message" in data else content)


def _preamble(system_rows: list[Json]) -> tuple[list[Block], list[Category]]:
    """The prompt and tools after every patch, and the categories that stay unknown."""
    if not system_rows:
        return [], list(_NOT_STORED)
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
    return [
        *([blocks.instructions(prompt, source="system prompt", message=0)] if prompt else []),
        *(
            blocks.definition(name, as_text(tool.get("description")), tool.get("parameters"), source="tools")
            for name, tool in tools.items()
        ),
    ], []
