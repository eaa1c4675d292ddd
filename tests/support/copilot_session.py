"""Writes Copilot CLI sessions, event by event, where the kernel would."""

import json
from itertools import count
from pathlib import Path

from tests.support.clock import CLOCK


class CopilotSession:
    """While `agent` is set, the events are that subagent's."""

    def __init__(self, home: Path, cwd, session_id="0a1b2c3d-0000-4000-8000-000000000007"):
        self.id, self.model, self.window, self.agent = session_id, "gpt-4o", 177_000, None
        self.path = home / ".copilot" / "session-state" / session_id / "events.jsonl"
        self.path.parent.mkdir(parents=True)
        self.ref = {"path": str(self.path)}
        self._numbers = count(1)
        start = {"sessionId": session_id, "copilotVersion": "1.0.102", "context": {"cwd": str(cwd)}}
        self.add("session.start", **start, selectedModel=self.model)

    def add(self, kind, /, **data):
        event = {"type": kind, "data": data, "id": f"e{next(self._numbers)}", "timestamp": CLOCK.stamp()}
        with self.path.open("a") as file:
            file.write(json.dumps(event | ({"agentId": self.agent} if self.agent else {})) + "\n")
        CLOCK.touch(self.path)

    def say(self, text):
        """Returns what `rewind` takes."""
        size = self.path.stat().st_size
        dated = f"<current_datetime>Monday</current_datetime>\n\n{text}"
        self.add("user.message", content=text, transformedContent=dated)
        return size

    def reply(self, used, text="ok", calls=(), **usage):
        """With `used` None there is no usage event, as in older versions."""
        call_id = f"call-{next(self._numbers)}"
        self.add("assistant.turn_start")
        if used is not None:
            usage |= {"model": self.model, "inputTokens": used, "outputTokens": 5, "apiCallId": call_id}
            usage |= {"maxPromptTokens": self.window, "interactionType": "conversation-agent"}
            self.add("session.usage_record", usage=usage)
        self.add("assistant.message", content=text, toolRequests=calls, model=self.model, apiCallId=call_id)
        self.add("assistant.turn_end")

    def call(self, used, tool, arguments, output, **fields):
        self.reply(used, "", [{"toolCallId": "c1", "name": tool, "arguments": arguments, **fields}])
        result = {"content": output, "detailedContent": "only shown"}
        self.add("tool.execution_complete", toolCallId="c1", success=True, result=result)

    def turn(self, used, text="hello", **usage):
        self.say(text)
        self.reply(used, **usage)

    def rewind(self, size):
        shorter = self.path.with_suffix(".new")
        shorter.write_bytes(self.path.read_bytes()[:size])
        shorter.replace(self.path)
        CLOCK.touch_later(self.path)

    def compact(self, summary):
        self.add("session.compaction_start")
        self.add("session.compaction_complete", success=True, summaryContent=summary)
