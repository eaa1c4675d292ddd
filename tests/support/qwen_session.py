"""Writes Qwen Code sessions, row by row, where the kernel would."""

import json
import re
from itertools import count
from pathlib import Path

from tests.support.clock import CLOCK


class QwenSession:
    def __init__(self, home: Path, cwd, session_id="0a1b2c3d-0000-4000-8000-000000000008", agent=None):
        self.id, self.model, self.leaf = session_id, "gpt-4o", None
        project = home / ".qwen" / "projects" / re.sub("[^a-zA-Z0-9]", "-", str(cwd))
        name = f"subagents/{session_id}/agent-{agent}" if agent else f"chats/{session_id}"
        self.path = project / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.ref = {"path": str(self.path)}
        self._numbers = count(1)
        self._common = {"sessionId": session_id, "cwd": str(cwd), "version": "0.24.4"}
        self._common |= {"agentId": agent, "isSidechain": True} if agent else {}
        self.note("session_source")

    def add(self, kind, **fields):
        parent, self.leaf = self.leaf, f"r{next(self._numbers)}"
        row = {"uuid": self.leaf, "parentUuid": parent, "timestamp": CLOCK.stamp(), "type": kind}
        with self.path.open("a") as file:
            file.write(json.dumps(row | self._common | fields) + "\n")
        CLOCK.touch(self.path)

    def note(self, subtype, **payload):
        self.add("system", subtype=subtype, systemPayload=payload)

    def telemetry(self, used, prompt_id, name="api_response", **fields):
        event = {"event.name": f"qwen-code.{name}", "model": self.model, "prompt_id": prompt_id}
        self.note("ui_telemetry", uiEvent=event | {"input_token_count": used, **fields})

    def say(self, text):
        """Returns what `rewind` takes."""
        before = self.leaf
        self.add("user", provenance="real_user", message={"role": "user", "parts": [{"text": text}]})
        return before

    def reply(self, used, *parts, **fields):
        self.telemetry(used, f"{self.id}########1")
        message = {"role": "model", "parts": parts or [{"text": "ok"}]}
        usage = {"promptTokenCount": used, "candidatesTokenCount": 5}
        self.add("assistant", model=self.model, message=message, **{"usageMetadata": usage} | fields)

    def call(self, used, tool, arguments, output):
        self.reply(used, {"functionCall": {"id": "c1", "name": tool, "args": arguments}})
        result = {"functionResponse": {"id": "c1", "name": tool, "response": {"output": output}}}
        self.add("tool_result", message={"role": "user", "parts": [result]})

    def turn(self, used, text="hello", **fields):
        self.say(text)
        self.reply(used, **fields)

    def rewind(self, leaf):
        self.leaf = leaf
        self.note("rewind")

    def compact(self, summary):
        history = [{"role": "user", "parts": [{"text": f"<state_snapshot>{summary}</state_snapshot>"}]}]
        self.note("chat_compression", info={"newTokenCount": 900}, compressedHistory=history)
