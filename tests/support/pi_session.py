"""Writes pi and oh-my-pi sessions, entry by entry, where the kernel would."""

import json
import re
from pathlib import Path

from tests.support.clock import CLOCK


def now() -> str:
    return CLOCK.stamp()


def record(kind, kernel="mine", session="m1", *, clock=CLOCK, **fields):
    return {"v": 1, "type": kind, "kernel": kernel, "sessionId": session, "at": clock.stamp(), **fields}


class PiSession:
    def __init__(
        self,
        home: Path,
        cwd,
        session_id="s1",
        *,
        kernel="pi",
        model="gpt-4o",
        folder=None,
        clock=CLOCK,
        **header,
    ):
        self.kernel, self.id, self.model = kernel, session_id, model
        self.clock, self.leaf, self._count = clock, None, 0
        encoded = "--" + re.sub(r"[/\\:]", "-", str(cwd).lstrip("/\\")) + "--"
        folder = folder or home / f".{kernel}" / "agent" / "sessions" / encoded
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"2026-01-01T00-00-00-000Z_{session_id}.jsonl"
        self.ref = {"path": str(self.path)}
        rows = [{"type": "title", "v": 1, "title": "", "pad": " " * 200}] if kernel == "omp" else []
        place = {"timestamp": clock.stamp(), "cwd": str(cwd)}
        rows.append({"type": "session", "version": 3, "id": session_id, **place, **header})
        self.path.write_bytes("".join(json.dumps(row) + "\n" for row in rows).encode())
        self.set_model(model)

    def entry(self, kind, **fields):
        """The next entry's line, not yet written."""
        self._count += 1
        place = {"id": f"{self._count:08x}", "parentId": self.leaf, "timestamp": self.clock.stamp()}
        row = {"type": kind, **place, **fields}
        self.leaf = row["id"]
        return json.dumps(row).encode() + b"\n"

    def append(self, data: bytes):
        with self.path.open("ab") as file:
            file.write(data)
        self.clock.touch(self.path)

    def add(self, kind, **fields):
        self.append(self.entry(kind, **fields))
        return self.leaf

    def set_model(self, model):
        self.model = model
        if self.kernel == "omp":
            return self.add("model_change", model=f"openai/{model}")
        return self.add("model_change", provider="openai", modelId=model)

    def system(self, sections, tools=()):
        """pi's record of its prompt. `tools` are dicts with a name, description and parameters."""
        return self.add(
            "message", message={"role": "system", "sections": sections, "toolsAdded": list(tools)}
        )

    def say(self, text="hello"):
        return self.add("message", message={"role": "user", "content": [{"type": "text", "text": text}]})

    def reply(self, used, text="ok", *, calls=(), stop=None, cached=0, output=5, cost=0, **fields):
        """`calls` are (id, tool, arguments)."""
        content = [{"type": "text", "text": text}]
        content += [{"type": "toolCall", "id": i, "name": name, "arguments": args} for i, name, args in calls]
        usage = {
            "input": used - cached,
            "output": output if used else 0,
            "cacheRead": cached,
            "cacheWrite": 0,
        }
        message = {
            "role": "assistant",
            "content": content,
            "api": "openai-completions",
            "provider": "openai",
            "model": self.model,
            "usage": usage | {"cost": {"total": cost}},
            "stopReason": stop or ("toolUse" if calls else "stop"),
        }
        return self.add("message", message=message | fields)

    def result(self, call_id, tool, text, **fields):
        content = [{"type": "text", "text": text}]
        message = {"role": "toolResult", "toolCallId": call_id, "toolName": tool, "content": content}
        return self.add("message", message=message | fields)

    def turn(self, used, text="hello"):
        self.say(text)
        return self.reply(used)

    def compact(self, first_kept, summary="What happened so far."):
        return self.add("compaction", summary=summary, firstKeptEntryId=first_kept, tokensBefore=0)

    def record(self, kind, **fields):
        return record(kind, self.kernel, self.id, clock=self.clock, **fields)
