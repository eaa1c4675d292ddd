"""From events to entries, in the order of the file: a compaction breaks their chain of parents.

A rewind replaces the file with a shorter one, so the replay never meets a fork.
"""

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry, EntryKind, Outcome, Reply
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_name, as_text
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.files.jsonl import JsonRow
from ctx_sidecar.kernels.copilot_cli.rows import (
    QUOTED_FIRST,
    QUOTED_LAST,
    SKILL_TEXTS,
    CopilotEvent,
    event_of,
    is_typed,
    token_usage,
)
from ctx_sidecar.kernels.replay import Replay, ReplayItem, SentRow

_TURN_REQUESTS = (None, "conversation-agent", "conversation-subagent", "conversation-user")
_FALLBACK_WINDOW = 128_000
_FALLBACK_NOTE = marked(
    "Copilot CLI gives a window of {size:,} tokens to any model that it does not know. "
    "If this model's differs, set COPILOT_PROVIDER_MAX_PROMPT_TOKENS"
)
_ONLY_SUMS = marked(
    "The version of Copilot CLI that wrote this stores only sums. "
    "Update it for a figure: 1.0.102 stores the size of each request"
)


class CopilotReplay(Replay):
    def __init__(self, agent: str | None) -> None:
        super().__init__()
        self._agent = agent
        self._model: str | None = None
        # The system messages in force, with their hashes.
        self._prompts: dict[object, tuple[JsonRow, int]] = {}
        self._typed: list[JsonRow] = []  # a summary quotes the first and the last few
        self._skills: dict[str, JsonRow] = {}
        self._summarised: SentRow | None = None  # the context when a compaction began
        self._has_usage_rows = False
        # Of the request that is out.
        self._sent_at: float | None = None
        self._usage: Json = {}
        self._reply: ReplayItem | None = None

    def read(self, row: JsonRow) -> None:
        event = event_of(row)
        if event.agent != self._agent:
            return
        data, row = event.data, replace(row, data={})
        match event.type:
            case "user.message":
                self._typed += [row] * is_typed(data)
                self._add("prompt" if is_typed(data) else "input", event, row)
            case "system.message":
                self._read_prompt(event, row)
            case "assistant.turn_start":
                self._sent_at, self._usage, self._reply = event.at, {}, None
            case "session.usage_record":
                self._read_usage(as_dict(data.get("usage")))
            case "assistant.message":
                self._read_reply(event, row)
            case "tool.execution_complete" if not data.get("isUserRequested"):
                self._add("toolResult", event, row)
            case "skill.invoked":
                self._skills[f"skill-{data.get('name')}"] = row
            case kind if kind in (*SKILL_TEXTS, "system.notification"):
                if skill := self._skills.get(as_text(data.get("source"))):
                    self.send(skill)  # it holds the text that this row refers to
                self._add("input", event, row)
            case "abort" | "session.error" | "session.shutdown":
                self._end_turn(event, row)
            case "session.start" | "session.resume" | "session.model_change":
                self._choose_model(as_name(data.get("newModel") or data.get("selectedModel")), event, row)
            case "session.compaction_start":
                self._summarised = self.context
            case "session.compaction_complete" if data.get("success"):
                self._compact(event, row)
            case "session.truncation" | "session.context_cleared":
                self._typed = self._typed if event.type == "session.truncation" else []
                self._restart_with_prompts()
                self._add("rewrite", event, row)

    def _add(self, kind: EntryKind, event: CopilotEvent, row: JsonRow) -> None:
        self._reply = None
        self.add([Entry(event.id, kind, event.at)], row)

    def _read_prompt(self, event: CopilotEvent, row: JsonRow) -> None:
        """It is written after the user's message, and again whenever it may have changed."""
        key = as_text(event.data.get("role")), as_text(event.data.get("name"))
        digest = hash(as_text(event.data.get("content")))
        earlier, self._prompts[key] = self._prompts.get(key), (row, digest)
        if earlier and earlier[1] != digest:
            self._add("configChange", event, row)
        else:
            self.extend(row)

    def _read_usage(self, usage: Json) -> None:
        """It comes just before its reply."""
        self._has_usage_rows = True
        if usage.get("interactionType") in _TURN_REQUESTS:
            self._usage, self._reply = usage, None

    def _read_reply(self, event: CopilotEvent, row: JsonRow) -> None:
        outcome: Outcome = "toolUse" if event.data.get("toolRequests") else "complete"
        if self._reply:  # one response may be written as several messages
            self.extend(row)
            if outcome == "toolUse":
                self._reply.change_reply(outcome=outcome)
            return
        call_id = as_name(event.data.get("apiCallId"))
        is_of_another = call_id and self._usage.get("apiCallId") not in (None, call_id)
        usage = {} if is_of_another else self._usage
        size = as_count(usage.get("maxPromptTokens")) or None
        note = tr(_FALLBACK_NOTE, size=size) if size == _FALLBACK_WINDOW and usage.get("isByok") else None
        model = as_name(usage.get("model")) or as_name(event.data.get("model")) or self._model
        reply = Reply(outcome, token_usage(usage), call_id, sent_at=self._sent_at, size=size, size_note=note)
        if not self._has_usage_rows:
            reply = replace(reply, usage_note=_ONLY_SUMS)
        self._reply = self.add([Entry(event.id, "reply", event.at, model, reply=reply)], row)
        self._sent_at, self._usage = None, {}

    def _end_turn(self, event: CopilotEvent, row: JsonRow) -> None:
        if self._sent_at is None:
            entry = Entry(event.id, "turnEnd", event.at)
        else:
            reply = Reply("failed" if event.type == "session.error" else "aborted", sent_at=self._sent_at)
            entry = Entry(event.id, "reply", event.at, self._model, reply=reply)
        self._sent_at = None
        self.add([entry], row, is_sent=False)

    def _choose_model(self, model: str | None, event: CopilotEvent, row: JsonRow) -> None:
        """With "auto", only a reply shows which model it is."""
        if model and model != self._model:
            self._model = None if model == "auto" else model
            self.add([Entry(event.id, "modelChange", event.at, self._model)], row, is_sent=False)

    def _compact(self, event: CopilotEvent, row: JsonRow) -> None:
        """A compaction runs beside the turn, and what was said meanwhile follows its summary."""
        meanwhile = self.sent_since(self._summarised) if self._summarised else []
        self._summarised, self._reply = None, None
        self._restart_with_prompts()
        typed = [each for each in self._typed if each not in meanwhile]
        del typed[QUOTED_FIRST.messages : -QUOTED_LAST.messages]
        self.keep(typed)
        for sent in [row, *meanwhile]:
            self.send(sent)
        spent = as_dict(event.data.get("compactionTokensUsed"))
        reply = Reply("complete", token_usage(spent))
        call = Entry(event.id, "reply", event.at, as_name(spent.get("model")), reply=reply)
        left = as_count(event.data.get("postCompactionTokens")) or None
        calls = (call,) if reply.usage else None
        entry = Entry(event.id, "compaction", event.at, tokens_after=left, side_calls=calls)
        self.add([entry], row, is_sent=False)

    def _restart_with_prompts(self) -> None:
        self.restart_context()
        self.keep(prompt for prompt, _ in self._prompts.values())
