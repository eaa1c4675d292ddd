"""From rows to entries. A request is logged as it goes out, and later rows make a reply of it."""

from bisect import bisect_right
from hashlib import sha256
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry, EntryKind, Outcome, Reply
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_name, as_text, as_time
from ctx_sidecar.files.jsonl import JsonRow
from ctx_sidecar.kernels.kimi_code import rows
from ctx_sidecar.kernels.replay import Replay, ReplayItem

_OUTCOMES: dict[str, Outcome] = {"tool_use": "toolUse", "error": "failed", "interrupted": "aborted"}


class KimiSetUp(NamedTuple):
    """The rows that hold a request's prompt and its tools, and the model's name in the settings."""

    prompt: JsonRow | None = None
    tools: JsonRow | None = None
    alias: str | None = None


class KimiReplay(Replay):
    """Where no row names an entry's model, it has the alias, which the transcript looks up."""

    def __init__(self) -> None:
        super().__init__()
        self.set_up = KimiSetUp()  # of the next request
        self.set_ups: dict[int, KimiSetUp] = {}  # by the numbers of requests' and model changes' items
        self.models: dict[str, str] = {}  # by alias
        self.entry_ids: dict[int, str] = {}  # by the offsets of the rows that were sent
        self._by_hash: dict[str, JsonRow] = {}  # prompts and tools
        self._line = 0
        # Each with the line that made it the leaf.
        self._leaves: list[tuple[int, ReplayItem | None]] = [(0, None)]
        self._typed: set[int] = set()  # the offsets of the user's own messages
        self._request: ReplayItem | None = None  # until its step ends
        self._unlogged: Entry | None = None  # a step's start, until its request: the first versions log none
        self._summaries: list[Entry] = []  # the requests of the compaction that is under way
        self._has_just_switched = False

    def skip(self) -> None:
        self._line += 1

    def read(self, row: JsonRow) -> None:
        self._line += 1
        data, kind, row = row.data, rows.kind_of(row.data), replace(row, data={})
        entry = Entry(f"line-{self._line}", "bookkeeping", as_time(data.get("time")))
        match kind:
            case "context.append_message":
                message = as_dict(data.get("message"))
                self._typed.update([row.offset] * rows.is_typed(message))
                self._add("prompt" if rows.is_typed(message) else "input", entry, row)
            case "profile.bind" | "config.update" | "llm.tools_snapshot":
                self._configure(data, entry, row)
            case "step.begin":
                self._unlogged = replace(entry, model=self.set_up.alias)
            case "llm.request":
                self._read_request(data, entry, row)
            case "usage.record":
                self._read_usage(data, entry.at)
            case "content.part" | "tool.call":
                self._open_unlogged(row)
                self._answer(entry.at)
                self.extend(row)
            case "tool.result":
                self._add("toolResult", entry, row)
            case "step.end":
                self._end_step(rows.event_of(data), entry.at, row)
            case "turn.ended":
                self._end_request(entry.at, "failed" if data.get("reason") == "failed" else "aborted")
                self.add([replace(entry, kind="turnEnd")], row, is_sent=False)
            case "context.apply_compaction":
                self._compact(data, entry, row)
            case "context.clear":
                self.restart_context()
                self.add([replace(entry, kind="rewrite")], row, is_sent=False)
            case "agent.switched":
                line = as_count(as_dict(data.get("base")).get("line"))
                self._go_back(
                    self._leaves[bisect_right(self._leaves, line, key=itemgetter(0)) - 1][1], entry, row
                )
            case "context.undo" if not self._has_just_switched:  # after a switch, it is the same undo again
                prompts = (item for item in self.branch() if item.entries[0].kind == "prompt")
                undone = list(islice(prompts, as_count(data.get("count"))))
                self._go_back(undone[-1].parent if undone else self.leaf, entry, row)
            case "forked":
                for item in self.written:
                    item.change_reply(is_copied=True)
        self._has_just_switched = kind == "agent.switched" or (
            self._has_just_switched and kind != "context.undo"
        )
        if self.leaf and self.context and self.context.row.offset == row.offset:
            owner = self._request if kind in ("content.part", "tool.call") else None
            self.entry_ids[row.offset] = (owner or self.leaf).id
        if self.leaf is not self._leaves[-1][1]:
            self._leaves.append((self._line, self.leaf))

    def _add(self, kind: EntryKind, entry: Entry, row: JsonRow) -> None:
        self.add([replace(entry, kind=kind)], row)

    def _configure(self, data: Json, entry: Entry, row: JsonRow) -> None:
        if "systemPrompt" in data:
            digest = sha256(as_text(data["systemPrompt"]).encode(errors="replace")).hexdigest()
            earlier = self.set_up.prompt
            self.set_up = self.set_up._replace(prompt=self._by_hash.setdefault(digest, row))
            if earlier and earlier is not self.set_up.prompt:
                self.add([replace(entry, id=f"{entry.id}.prompt", kind="configChange")], row, is_sent=False)
        if "tools" in data:
            self._by_hash[as_text(data.get("hash"))] = row
        if (alias := as_name(data.get("modelAlias"))) and alias != self.set_up.alias:
            self.set_up = self.set_up._replace(alias=alias)
            self._note_model(entry, row)

    def _note_model(self, entry: Entry, row: JsonRow) -> None:
        item = self.add([replace(entry, kind="modelChange", model=self.set_up.alias)], row, is_sent=False)
        self.set_ups[item.number] = self.set_up

    def _read_request(self, data: Json, entry: Entry, row: JsonRow) -> None:
        model, alias = as_name(data.get("model")), as_name(data.get("modelAlias"))
        if model and alias:
            self.models[alias] = model
        if data.get("kind") not in (None, "loop"):
            self._summaries.append(replace(entry, kind="reply", model=model))
            return
        prompt = row if "systemPrompt" in data else self._by_hash.get(as_text(data.get("systemPromptHash")))
        self.set_up = KimiSetUp(prompt, self._by_hash.get(as_text(data.get("toolsHash"))), alias)
        self._open_request(replace(entry, model=model), row)

    def _open_request(self, entry: Entry, row: JsonRow) -> None:
        self._end_request(entry.at, "failed")  # this one tries it again
        self._request, self._unlogged = self.add([replace(entry, kind="request")], row, is_sent=False), None
        self.set_ups[self._request.number] = self.set_up

    def _open_unlogged(self, row: JsonRow) -> None:
        if self._unlogged:
            self._open_request(self._unlogged, row)

    def _end_step(self, event: Json, at: float, row: JsonRow) -> None:
        """In older versions, the usage has no row of its own until after this one."""
        if usage := rows.token_usage(as_dict(event.get("usage"))):
            self._open_unlogged(row)
            self._answer(at)
        if usage and self._request:
            self._request.change_reply(usage=usage)
        outcome = _OUTCOMES.get(as_text(event.get("finishReason")), "complete")
        self._end_request(at, outcome, as_name(event.get("messageId")))
        self._unlogged = None

    def _read_usage(self, data: Json, at: float) -> None:
        usage = rows.token_usage(as_dict(data.get("usage")))
        if data.get("usageScope") == "turn" and self._request:
            self._answer(at)
            self._request.change_reply(usage=usage)
        elif self._summaries and self._summaries[-1].reply is None:
            self._summaries[-1] = replace(self._summaries[-1], reply=Reply("complete", usage))

    def _answer(self, at: float) -> None:
        """Until its step ends, a reply is taken to go on."""
        if self._request and (sent := self._request.entries[0]).kind == "request":
            self._request.change(kind="reply", at=at, reply=Reply("toolUse", sent_at=sent.at))

    def _end_request(self, at: float, outcome: Outcome, response_id: str | None = None) -> None:
        self._answer(at)
        if self._request and (reply := self._request.entries[0].reply):
            # A step whose tools were cut short had its answer all the same.
            is_answered = reply.usage and outcome == "failed"
            self._request.change_reply(outcome="toolUse" if is_answered else outcome, response_id=response_id)
        self._request = None

    def _compact(self, data: Json, entry: Entry, row: JsonRow) -> None:
        kept = [sent for sent in self.sent_since(None) if sent.offset in self._typed]
        self.restart_context()
        self.keep(kept)
        calls, self._summaries = tuple(call for call in self._summaries if call.reply), []
        left = as_count(data.get("tokensAfter")) or None
        self.add([replace(entry, kind="compaction", tokens_after=left, side_calls=calls or None)], row)

    def _go_back(self, landing: ReplayItem | None, entry: Entry, row: JsonRow) -> None:
        """An undo leaves the model as it is."""
        self.switch_to(landing)
        earlier = (self.set_ups[item.number] for item in self.branch() if item.number in self.set_ups)
        if next(earlier, self.set_up).alias != self.set_up.alias:
            self._note_model(entry, row)
