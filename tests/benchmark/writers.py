"""The tests' session builders, made to write quickly and to share one way of taking a step."""

import json
import os
import time
import uuid
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from tests.benchmark.material import Screenshot
from tests.support.claude_session import ClaudeSession, definition, text_part
from tests.support.clock import Clock
from tests.support.codex_session import CodexSession
from tests.support.pi_session import PiSession

WINDOW = 1_050_000
_GPT = "gpt-5.4"


class Step(NamedTuple):
    """One request and its reply. Without a command, the reply hands back to the user."""

    used: int
    cached: int
    text: str
    call_id: str
    command: str | None
    output: str
    screenshot: Screenshot | None = None  # it follows the output

    @property
    def response_id(self) -> str:
        return f"response_to_{self.call_id}"


class PastClock(Clock):
    """Runs in the past, a second a row, until `is_live` is set."""

    def __init__(self, start: float) -> None:
        super().__init__()
        self.is_live, self.past = False, start

    def tick(self) -> float:
        if self.is_live:
            return super().tick()
        self.past += 1
        return self.past


class Writer:
    """Keeps rows until `flush`."""

    title: str
    kernel: str
    tokenizer: str
    characters_per_token: float  # of that tokenizer, on this material
    path: Path

    def __init__(self, number: int) -> None:
        # A new session begins every quarter of an hour.
        self.clock = PastClock(time.time() - 60 * 24 * 3600 + number * 900)
        self._rows: list[bytes] = []

    def append(self, data: bytes) -> None:
        self._rows.append(data)

    def flush(self) -> None:
        with self.path.open("ab") as file:
            file.write(b"".join(self._rows))
        self._rows.clear()
        if not self.clock.is_live:
            os.utime(self.path, (self.clock.past, self.clock.past))


def _line(row: dict) -> bytes:
    return msgspec.json.encode(row) + b"\n"


class ClaudeWriter(Writer, ClaudeSession):
    title, kernel, tokenizer, characters_per_token = "Claude Code", "claude-code", "ctok", 2.9

    def __init__(self, home: Path, cwd: Path, number: int, instructions: str, tools: list[str]) -> None:
        Writer.__init__(self, number)
        ClaudeSession.__init__(self, home, cwd, clock=self.clock)
        self.system = instructions
        self.tools = [definition(f"Tool{index}", text) for index, text in enumerate(tools)]
        self._shape_hash = None

    def write(self, row_type, **fields):
        self._shape_hash = fields.get("shapeHash", self._shape_hash)
        self.append(_line({"type": row_type, "sessionId": self.id, **fields}))

    def request(self):
        """Hashes only the new messages. The prompt and tools are logged once, at the file's start."""
        if self._shape_hash is None:
            super().request()
        else:
            base, earlier = self._last_request or (None, [])
            tail, self._open_request = [digest for _, digest, _ in self._messages()], str(uuid.uuid4())
            self.write(
                "api-request",
                id=self._open_request,
                timestamp=self.stamp(),
                querySource="repl_main_thread",
                shapeHash=self._shape_hash,
                params={"model": self.model},
                **({"base": base} if base else {}),
                keep=len(earlier),
                tail=tail,
            )
            self._last_request = self._open_request, earlier + tail
        self._context, self._contexts, self._hashes = None, {}, {}
        return self._open_request

    def take(self, step: Step) -> None:
        calls = [(step.call_id, "Bash", {"command": step.command})] if step.command else []
        self.reply(step.used, step.text, calls=calls, cached=step.cached)
        if not calls:
            self.end_turn()
            return
        result = {"type": "tool_result", "tool_use_id": step.call_id, "content": step.output}
        if step.screenshot:
            source = {"type": "base64", "media_type": "image/png", "data": step.screenshot.encoded}
            result["content"] = [text_part(step.output), {"type": "image", "source": source}]
        self.user([result], toolUseResult={"stdout": step.output, "stderr": "", "interrupted": False})

    def start_over(self, used: int, summary: str) -> None:
        self.compact(summary, trigger="auto", preTokens=used)


class OmpWriter(Writer, PiSession):
    title, kernel, tokenizer, characters_per_token = "oh-my-pi", "omp", "tiktoken", 3.85
    KEPT_PROMPT = "Go on."

    def __init__(self, home: Path, cwd: Path, number: int, instructions: str, tools: list[str]) -> None:
        """Its transcripts hold neither the instructions nor the tools."""
        Writer.__init__(self, number)
        PiSession.__init__(self, home, cwd, str(uuid.uuid4()), kernel="omp", model=_GPT, clock=self.clock)
        self._blobs = home / ".omp" / "agent" / "blobs"

    def entry(self, kind, **fields):
        self._count += 1
        parent, self.leaf = self.leaf, f"{self._count:08x}"
        return _line(
            {"type": kind, "id": self.leaf, "parentId": parent, "timestamp": self.clock.stamp(), **fields}
        )

    def take(self, step: Step) -> None:
        calls = [(step.call_id, "bash", {"command": step.command})] if step.command else []
        self.reply(step.used, step.text, calls=calls, cached=step.cached, responseId=step.response_id)
        if calls:
            content = [text_part(step.output), *([self._image(step.screenshot)] if step.screenshot else [])]
            self.result(step.call_id, "bash", step.output, content=content)

    def _image(self, screenshot: Screenshot) -> dict:
        """oh-my-pi keeps an image in a file of its own."""
        name = sha256(screenshot.data).hexdigest()
        self._blobs.mkdir(exist_ok=True)
        (self._blobs / name).write_bytes(screenshot.data)
        return {"type": "image", "mimeType": "image/png", "data": f"blob:sha256:{name}"}

    def start_over(self, used: int, summary: str) -> None:
        self.compact(self.say(self.KEPT_PROMPT), summary)


class CodexWriter(Writer, CodexSession):
    title, kernel, tokenizer, characters_per_token = "Codex", "codex", "tiktoken", 3.85

    def __init__(self, home: Path, cwd: Path, number: int, instructions: str, tools: list[str]) -> None:
        Writer.__init__(self, number)
        day = datetime.fromtimestamp(self.clock.past, UTC).date().isoformat()
        CodexSession.__init__(
            self,
            home,
            cwd,
            model=_GPT,
            window=WINDOW,
            day=day,
            clock=self.clock,
            base_instructions={"text": instructions},
        )
        self.flush()

    def line(self, kind, payload, **fields):
        self._ordinal += 1
        place = {"timestamp": self.clock.stamp(), "ordinal": self._ordinal - 1}
        return _line({**place, "type": kind, "payload": payload, **fields})

    def take(self, step: Step) -> None:
        script = f"await tools.exec_command({json.dumps({'cmd': step.command})})"
        calls = [(step.call_id, "exec", script)] if step.command else []
        self.reply(step.used, step.text, calls=calls, cached=step.cached)
        if calls:
            shown = {"type": "CommandExecution", "command": step.command, "aggregated_output": step.output}
            self.event("item_completed", item=shown)
            output = step.output
            if step.screenshot:
                image = {"type": "input_image", "image_url": step.screenshot.url}
                output = [{"type": "input_text", "text": step.output}, image]
            self.result(step.call_id, output)

    def start_over(self, used: int, summary: str) -> None:
        self.compact(used, summary)


WRITERS = (ClaudeWriter, OmpWriter, CodexWriter)
