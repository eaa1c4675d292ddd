"""Writes Kimi Code sessions, row by row, where the kernel would."""

import json
from hashlib import sha256
from pathlib import Path

from tests.support.clock import CLOCK

PROMPT = "You mind a harbour."
TOOLS = [
    {"name": name, "description": about, "parameters": {}}
    for name, about in [("Read", "Reads a file."), ("mcp__harbour__tides", "Gives the tides.")]
]


class KimiSession:
    """A model's alias is its name in capitals."""

    def __init__(self, home: Path, cwd, session_id="session_9", agent="main", prompt=PROMPT):
        self.id, self.model, self._typed = session_id, "gpt-4o", 0
        self.settings = home / ".kimi-code" / "config.toml"
        project = f"wd_project_{sha256(str(cwd).encode()).hexdigest()[:12]}"
        folder = self.settings.with_name("sessions") / project / session_id
        self.path = folder / "agents" / agent / "wire.jsonl"
        self.path.parent.mkdir(parents=True)
        self.ref = {"path": str(self.path)}
        (folder / "state.json").write_text(json.dumps({"id": session_id, "cwd": str(cwd)}))
        self._hashes = {"systemPromptHash": sha256(prompt.encode()).hexdigest(), "toolsHash": "t1"}
        self.add("metadata", protocol_version="1.5", created_at=int(CLOCK.tick() * 1000))
        self.add("profile.bind", modelAlias=self.model.upper(), systemPrompt=prompt)
        self.add("llm.tools_snapshot", hash="t1", tools=TOOLS)

    def add(self, kind, /, **fields):
        with self.path.open("a") as file:
            file.write(json.dumps({"type": kind, **fields, "time": int(CLOCK.tick() * 1000)}) + "\n")
        CLOCK.touch(self.path)

    def event(self, kind, **fields):
        self.add("context.append_loop_event", event={"type": kind, **fields})

    def say(self, text, origin="user"):
        """Returns what `rewind` takes."""
        self.add("turn.prompt")
        line = self.path.read_bytes().count(b"\n")
        self._typed += origin == "user"
        message = {"role": "user", "content": [{"type": "text", "text": text}], "origin": {"kind": origin}}
        self.add("context.append_message", message=message)
        self.add("agent.message.appended", message={"message": message})
        return line

    def request(self, used, kind="loop"):
        alias = self.model.upper()
        self.add("llm.request", kind=kind, model=self.model, modelAlias=alias, maxTokens=8000, **self._hashes)
        usage = {"inputOther": used, "inputCacheRead": 0, "inputCacheCreation": 0, "output": 5 if used else 0}
        self.add("usage.record", model=alias, usage=usage, usageScope="turn" if kind == "loop" else "session")

    def reply(self, used):
        self.request(used)
        self.event("content.part", part={"type": "text", "text": "ok"})
        self.event("step.end", finishReason="end_turn")
        self.add("turn.ended", reason="completed")

    def call(self, used, tool, arguments, output):
        self.request(used)
        self.event("tool.call", toolCallId="c1", name=tool, args=arguments)
        self.event("tool.result", toolCallId="c1", result={"output": output})
        self.event("step.end", finishReason="tool_use")

    def turn(self, used, text="hello"):
        self.say(text)
        self.reply(used)

    def rewind(self, line):
        self._typed -= 1
        self.add("agent.switched", base={"branch": "main", "line": line})
        self.add("context.undo", count=1)

    def compact(self, summary, **fields):
        self.request(77_000, "compaction")
        kept = {"keptUserMessageCount": self._typed} | fields
        self.add("context.apply_compaction", contextSummary=summary, **kept)

    def set_model(self, model):
        self.model = model
        self.add("config.update", modelAlias=model.upper())
