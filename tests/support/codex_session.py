"""Writes Codex rollouts, row by row, where the kernel would."""

import json
from itertools import count
from pathlib import Path

from tests.support.clock import CLOCK

BASE_PROMPT = "You help with code."
EXEC = {
    "type": "custom",
    "name": "exec",
    "description": "Runs a script.\n\n### `exec_command`\nRuns a command.\n",
}

_serials = count(1)


def new_id() -> str:
    """Shaped like Codex's, and rising like them."""
    return f"01900000-0000-7000-8000-{next(_serials):012x}"


class CodexSession:
    """`old` writes as 0.130 did: no ordinals, labels or usage records, and counts that repeat.

    Without `stores_tools`, it writes as for a model whose tools travel outside the history.
    """

    def __init__(
        self, home: Path, cwd, *, model="gpt-6-sol", window=258_400, old=False, stores_tools=True,
        day="2026-01-01", base=None, clock=CLOCK, **header,
    ):  # fmt: skip
        self.home, self.cwd, self.model, self.window, self.old = home, cwd, model, window, old
        self.id, self.day, self.clock, self._header = new_id(), day, clock, header
        self.turn_starts = []  # for each turn, the pointer to the history before it
        self._info, self._total, self._responses = None, 0, 0
        self._start_file(self.id, base)
        self.ref = {"path": str(self.path)}  # stays on the first file, as an editor's would
        if stores_tools and not old and base is None:
            self.item("additional_tools", role="developer", tools=[EXEC])
            self.message("developer", BASE_PROMPT, "model.base_instructions")

    def line(self, kind, payload, **fields) -> bytes:
        """The next row, not yet written."""
        ordinal = {} if self.old else {"ordinal": self._ordinal}
        self._ordinal += 1
        row = {"timestamp": self.clock.stamp(), **ordinal, "type": kind, "payload": payload, **fields}
        return json.dumps(row, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"

    def append(self, data: bytes):
        with self.path.open("ab") as file:
            file.write(data)
        self.clock.touch(self.path)

    def add(self, kind, payload, **fields):
        self.append(self.line(kind, payload, **fields))

    def event(self, kind, **fields):
        self.add("event_msg", {"type": kind, **fields})

    def item(self, kind, **fields):
        self.add("response_item", {"type": kind, **fields})

    def message(self, role, text, label="unknown"):
        self.add("response_item", self._message(role, text, label))

    def say(self, text="hello"):
        self.turn_starts.append(self.pointer())
        self.event("task_started", model_context_window=self.window)
        self.add("turn_context", {"cwd": str(self.cwd), "model": self.model})
        self.message("user", text, "user.text")

    def reply(self, used, text="ok", *, calls=(), cached=0, output=5, reasoning=0):
        """`calls` are (id, tool, arguments), where a string is a script. With none the turn ends."""
        if self.old:
            self.repeat_count()
        if text:
            self.message("assistant", text)
        for call_id, name, arguments in calls:
            if isinstance(arguments, str):
                self.item("custom_tool_call", call_id=call_id, name=name, input=arguments)
            else:
                self.item("function_call", call_id=call_id, name=name, arguments=json.dumps(arguments))
        self.usage(used, cached=cached, output=output, reasoning=reasoning)
        if not calls:
            self.event("task_complete")

    def usage(self, used, *, cached=0, output=5, reasoning=0):
        last = {"input_tokens": used, "cached_input_tokens": cached, "output_tokens": output}
        last["reasoning_output_tokens"] = reasoning
        self._responses += 1
        self._total += used + output
        if not self.old:
            record = {"response_id": f"resp_{self._responses}", "model": self.model, "usage": last}
            self.add("token_usage_record", record)
        self.count(last)

    def count(self, last):
        total = {"input_tokens": self._total, "total_tokens": self._total}
        self._info = {
            "total_token_usage": total,
            "last_token_usage": last,
            "model_context_window": self.window,
        }
        self.repeat_count()

    def repeat_count(self):
        self.event("token_count", info=self._info)

    def result(self, call_id, output, limit=12_000):
        payload = {"type": "function_call_output", "call_id": call_id, "output": output}
        self.add("response_item", payload, metadata={"fallback_token_limit_override": limit})

    def mcp_call(self, server, tool, text):
        result = {"content": [{"type": "text", "text": text}]}
        self.event(
            "item_completed", item={"type": "McpToolCall", "server": server, "tool": tool, "result": result}
        )

    def turn(self, used, text="hello", answer="ok"):
        self.say(text)
        self.reply(used, answer)

    def set_model(self, model, window=None):
        self.model, self.window = model, window or self.window
        if not self.old:
            self.event("thread_settings_applied", thread_settings={"model": model})

    def compact(self, used, summary="What happened so far.", kept=(), *, mid_turn=False):
        """`used` is the usage of the request for the summary."""
        if not mid_turn:
            self.event("task_started", model_context_window=self.window)
        if not self.old:
            self.message("assistant", summary)
        self.usage(used)
        history = [self._message("user", text, "user.text") for text in kept]
        history.append(self._message("user", summary, "compaction.summary"))
        named = {}
        if not self.old:
            named = {"compaction_response_id": f"resp_{self._responses}"}
            tools = {"type": "additional_tools", "role": "developer", "tools": [EXEC]}
            history[:0] = [tools, self._message("developer", BASE_PROMPT, "model.base_instructions")]
        self.add("compacted", {"message": summary, "replacement_history": history, **named})
        self.count({"input_tokens": 0, "total_tokens": 9_000_000})
        if not mid_turn:
            self.event("task_complete")

    def revert(self, turns=1):
        """Take back the last turns, as this version would."""
        base = self.turn_starts[-turns]
        del self.turn_starts[-turns:]
        if self.old:
            self.event("thread_rolled_back", num_turns=turns)
        else:
            self._info = None
            self._start_file(new_id(), base)
            self.set_model(self.model)

    def fork(self, **options):
        origin = {"base": self.pointer(), "forked_from_id": self.id}
        return CodexSession(self.home, self.cwd, clock=self.clock, **origin, **options)

    def subagent(self):
        source = {"subagent": {"thread_spawn": {"parent_thread_id": self.id}}}
        return CodexSession(self.home, self.cwd, old=self.old, clock=self.clock, source=source)

    def pointer(self):
        """A `history_base` for all that is written so far."""
        return {
            "thread_id": self._rollout_id,
            "end_ordinal_exclusive": self._ordinal,
            "end_byte_offset": self.path.stat().st_size,
        }

    def _start_file(self, rollout_id, base):
        folder = self.home.joinpath(".codex", "sessions", *self.day.split("-"))
        folder.mkdir(parents=True, exist_ok=True)
        ids = self.id if rollout_id == self.id else f"{self.id}_{rollout_id}"
        self.path = folder / f"rollout-{self.day}T00-00-00-{ids}.jsonl"
        self._rollout_id, self._ordinal = rollout_id, base["end_ordinal_exclusive"] if base else 0
        header = {
            "id": self.id,
            "timestamp": self.clock.stamp(),
            "cwd": str(self.cwd),
            "cli_version": "0.130.0" if self.old else "0.177.3",
            "source": "cli",
            "model_provider": "openai",
            "base_instructions": {"text": BASE_PROMPT},
        }
        self.add("session_meta", header | ({"history_base": base} if base else {}) | self._header)

    def _message(self, role, text, label):
        part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        labels = (
            {}
            if self.old
            else {"internal_chat_message_metadata_passthrough": {"content_item_kinds": [label]}}
        )
        return {"type": "message", "role": role, "content": [part], **labels}
