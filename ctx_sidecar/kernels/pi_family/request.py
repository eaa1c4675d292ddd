"""Rebuilding a request from a session file, as the kernel does when it resumes one."""

from collections.abc import Callable, Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_dicts, as_list, as_name, as_text, as_time
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Prompt
from ctx_sidecar.core.prompt.missing import NOT_IN_TRANSCRIPT, setup_command
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.continuation import back_to, call_ids, seam_of, with_seam
from ctx_sidecar.kernels.pi_family.attribution import slug
from ctx_sidecar.kernels.pi_family.header import FileHeader
from ctx_sidecar.kernels.pi_family.messages import MessageReader, text_of
from ctx_sidecar.kernels.pi_family.rows import linear_id, message_of
from ctx_sidecar.kernels.tree import TreeNode
from ctx_sidecar.protocol.base import Api, Category, Missing
from ctx_sidecar.providers.media import cut_images_short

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
    **NOT_IN_TRANSCRIPT,
    "conversation": marked("Results that were pruned after this request are gone"),
}

# These change what earlier rows send.
_RESHAPING_TYPES = ("compaction", "context_edit", "reset_boundary")

_Rows = list[tuple[str, Json]]  # each with its entry's id


class _Seam(Struct, frozen=True):
    preamble: list[Block]  # before attribution, which reads it to attribute the conversation too
    lacking: list[Category]
    row_count: int = 0
    pruned_at: float = 0
    thinkers: frozenset[str | None] = frozenset()  # the models whose replies have thinking
    calls: frozenset[str] = frozenset()
    named_servers: frozenset[str] = frozenset()  # as results name them
    servers: frozenset[str] = frozenset()  # as attribution names them


class PiRebuilder:
    """Rebuilds the request that was made for a reply, or with None the one that would be made now."""

    def __init__(
        self, file: JsonlFile, header: FileHeader, attribute: Callable[[Prompt], Prompt], reply: Entry | None
    ) -> None:
        self._file, self._header, self._attribute, self._reply = file, header, attribute, reply

    def rebuild(self, ancestry: Iterator[TreeNode]) -> Prompt:
        history, system_rows = _in_context(self._file, self._header, ancestry)
        preamble, lacking = _preamble(system_rows)
        seam, attributed = self._attribute_after(_Seam(preamble, lacking), history)
        return self._prompt(seam, attributed, history, {})

    def continued(self, earlier: Entry, sent: Prompt, ancestry: Iterator[TreeNode]) -> Prompt | None:
        """The same as `rebuild`, from what was sent for an earlier reply. None if any of that may change."""
        seam = seam_of(sent, _Seam)
        nodes = (
            back_to(map(_lightened, ancestry), earlier.handle, lambda node: node.row.end) if seam else None
        )
        if not (seam and nodes) or nodes[-1].id != earlier.id:
            return None
        history = [(node.id, node.row.data) for node in reversed(nodes)]
        if any(row.get("type") in _RESHAPING_TYPES or _is_system(row) for _, row in history):
            return None
        before, now = self._reader(earlier), self._reader(self._reply)
        if any(before.sends_thinking_of(model) != now.sends_thinking_of(model) for model in seam.thinkers):
            return None
        later, attributed = self._attribute_after(seam, history)
        added = [block for block in attributed if block.entry_id]
        if not (seam.calls.isdisjoint(call_ids(added)) and _has_same_servers(seam, later)):
            return None
        return self._prompt(later, sent.blocks + added, history, sent.options)

    def _attribute_after(self, seam: _Seam, history: _Rows) -> tuple[_Seam, list[Block]]:
        """The seam after these further rows, and the blocks of the preamble and of the rows."""
        rows = list(_edited(history))
        reader = self._reader(self._reply)
        found = reader.blocks(rows, first_number=seam.row_count + 1)
        # These stand in for the earlier results, from which attribution learns the servers' names.
        named = [Block("toolResult", "tool", "connectors", name, name) for name in seam.named_servers]
        attributed = self._attribute(Prompt(seam.preamble + named + found)).blocks
        pruned = [message_of(row).get("prunedAt") for _, row in history]
        later = replace(
            seam,
            row_count=seam.row_count + len(rows),
            pruned_at=max([seam.pruned_at, *map(as_time, filter(None, pruned))]),
            thinkers=seam.thinkers | reader.thinkers,
            calls=seam.calls | call_ids(found),
            named_servers=seam.named_servers | _servers_in(found),
            servers=seam.servers | _servers_in(attributed),
        )
        return later, attributed

    def _prompt(self, seam: _Seam, found: list[Block], history: _Rows, options: Json) -> Prompt:
        lacking = list(seam.lacking)
        if self._reply and 0 < self._reply.at < seam.pruned_at:
            lacking.append("conversation")
        fix = setup_command(self._header.info.kernel)
        messages = (message_of(row) for _, row in reversed(history))
        api = next((message.get("api") for message in messages if message.get("role") == "assistant"), None)
        for _, row in history:
            if row.get("type") == "thinking_level_change":
                options = {"reasoning_effort": row.get("thinkingLevel")}
        missing = [Missing(category, _GAPS[category], fix) for category in lacking]
        return with_seam(Prompt(found, _APIS.get(as_text(api)), missing, options), seam)

    def _reader(self, reply: Entry | None) -> MessageReader:
        model = reply.model if reply else None
        return MessageReader(self._file.path, model, keeps_all_thinking=self._header.info.kernel == "omp")


def _servers_in(found: list[Block]) -> set[str]:
    return {block.group for block in found if block.category == "connectors"}


def _has_same_servers(seam: _Seam, later: _Seam) -> bool:
    """A new server, or a second spelling of one, can rename the groups of earlier blocks."""
    pairs = (seam.named_servers, later.named_servers), (seam.servers, later.servers)
    return all(old == new and len(set(map(slug, new))) == len(new) for old, new in pairs)


def _lightened(node: TreeNode) -> TreeNode:
    cut_images_short(node.row.data, node.row.end - node.row.offset)
    return node


def _is_system(row: Json) -> bool:
    return row.get("type") == "session_init" or message_of(row).get("role") == "system"


def _in_context(
    file: JsonlFile, header: FileHeader, ancestry: Iterator[TreeNode]
) -> tuple[_Rows, list[Json]]:
    """The rows that are sent, and those that define the prompt and tools, both oldest first."""
    history: _Rows = []
    compaction: _Rows = []  # the latest one, which stands for all that it did not keep
    system_rows: list[Json] = []
    first_kept, history_done, system_done = None, False, not header.stores_prompt
    for node in map(_lightened, ancestry):
        data, row_type = node.row.data, node.row.data.get("type")
        if _is_system(data):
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
