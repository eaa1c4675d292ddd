"""Writes Gemini CLI sessions, row by row, where the kernel would."""

import hashlib
import json
from pathlib import Path

from tests.support.clock import CLOCK

ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
SESSION_ID = "0a1b2c3d-0000-4000-8000-000000000001"


def result_part(call_id, tool, output):
    return {"functionResponse": {"id": call_id, "name": tool, "response": {"output": output}}}


class GeminiSession:
    """With no `context`, it writes as older versions do: only what the terminal shows."""

    def __init__(
        self,
        home: Path,
        cwd,
        session_id=SESSION_ID,
        *,
        context="Today is Monday.",
        suffix=".jsonl",
        slug="project",
        parent=None,
        clock=CLOCK,
    ):
        self.clock = clock
        self.id, self.model, self.messages = session_id, "gemini-2.5-pro", {}
        self._count, self._is_current = 0, context is not None
        project_hash = hashlib.sha256(str(cwd).encode()).hexdigest()
        project = home / ".gemini" / "tmp" / (slug or project_hash)
        name = f"{parent}/{session_id}" if parent else f"session-2026-01-01T00-00-{session_id[:8]}"
        self.path = project / "chats" / (name + suffix)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.ref = {"path": str(self.path)}
        if slug:
            (project / ".project_root").write_text(str(cwd), encoding="utf-8")
        kind = "subagent" if parent else "main"
        self._header = {
            "sessionId": session_id,
            "projectHash": project_hash,
            "startTime": self.clock.stamp(),
            "kind": kind,
        }
        self.write(self._header)
        if context:
            self.context_id = self.say(f"<session_context>\n{context}\n</session_context>")

    def write(self, row):
        if self.path.suffix == ".json":
            document = self._header | {"messages": list(self.messages.values())}
            self.path.write_text(json.dumps(document, indent=2))
        else:
            with self.path.open("a") as file:
                file.write(json.dumps(row) + "\n")
        self.clock.touch(self.path)

    def add(self, kind, content, **fields):
        self._count += 1
        message_id = f"m{self._count:04}"
        self.messages[message_id] = {
            "id": message_id,
            "timestamp": self.clock.stamp(),
            "type": kind,
            "content": content,
        }
        self.rewrite(message_id, **fields)
        self.write({"$set": {"lastUpdated": self.messages[message_id]["timestamp"]}})
        return message_id

    def rewrite(self, message_id, **fields):
        self.messages[message_id] |= fields
        self.write(self.messages[message_id])

    def say(self, *texts):
        return self.add("user", [{"text": text} for text in texts or ["hello"]])

    def reply(self, used, text="ok", *, cached=0, calls=(), status="success", **fields):
        """`calls` are (tool, arguments, output)."""
        tokens = {"input": used, "output": 40, "cached": cached, "thoughts": 0, "total": used + 40}
        reply = self.add("gemini", text, model=self.model, tokens=tokens if used else None, **fields)
        asked = [{"id": f"{reply}_{at}", "name": call[0], "args": call[1]} for at, call in enumerate(calls)]
        results = [
            result_part(each["id"], each["name"], call[2]) for each, call in zip(asked, calls, strict=True)
        ]
        if calls:
            self.rewrite(reply, toolCalls=[each | {"status": "scheduled"} for each in asked])
            done = zip(asked, results, strict=True)
            self.rewrite(
                reply, toolCalls=[each | {"status": status, "result": [result]} for each, result in done]
            )
            self.results_id = self.add("user", results) if self._is_current else None
        return reply

    def turn(self, used, text="hello"):
        """Returns the prompt's id, which is what a rewind names."""
        prompt = self.say(text)
        self.reply(used)
        return prompt

    def rewind(self, message_id):
        self._forget(self.since(message_id))
        self.write({"$rewindTo": message_id})

    def since(self, message_id):
        return [each for each in self.messages if each >= message_id]

    def patch(self, contents=None, remove=(), checkpoint=False):
        """Some versions write the whole list, as a checkpoint, where newer ones write a patch."""
        updates = [{"id": message_id, "content": content} for message_id, content in (contents or {}).items()]
        for update in updates:
            self.messages[update["id"]] |= update
        self._forget(remove)
        patch = {"$patch": {"updates": updates, "removeIds": list(remove)}}
        self.write({"$set": {"messages": list(self.messages.values())}} if checkpoint else patch)

    def compress(self, summary="What happened so far.", kept=(), checkpoint=False):
        """`kept` are texts that the user and the model have said in turn. They come back under new ids."""
        replaced = [each for each in self.messages if each != self.context_id]
        for at, text in enumerate([summary, ACKNOWLEDGEMENT, *kept]):
            self._count += 1
            copy = {
                "id": f"m{self._count:04}",
                "timestamp": self.clock.stamp(),
                "type": ("user", "gemini")[at % 2],
            }
            self.messages[copy["id"]] = copy | {"content": [{"text": text}]}
            if not checkpoint:
                self.rewrite(copy["id"])
        self.patch(remove=replaced, checkpoint=checkpoint)

    def _forget(self, message_ids):
        self.messages = {key: message for key, message in self.messages.items() if key not in message_ids}
