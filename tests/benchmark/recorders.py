"""The journal that each kernel's set-up would have kept of a made-up session."""

from pathlib import Path

from ctx_sidecar.core.json_values import encode_json
from ctx_sidecar.files.data_folder import DataFolder, pack_beside
from ctx_sidecar.journal import pack
from ctx_sidecar.journal.format import encode_line
from ctx_sidecar.protocol.records import Packed, RequestRecord, StateRecord, UsageRecord
from tests.benchmark.writers import WINDOW, ClaudeWriter, CodexWriter, OmpWriter, Step, Writer

_DOLLARS_PER_TOKEN = 3e-7


class Recorder:
    """Hears of each event just after the writer, except of a request. This base records nothing."""

    def __init__(self, writer: Writer, folder: DataFolder) -> None:
        self._writer, self._folder = writer, folder
        self._lines, self._pack = bytearray(), bytearray()  # kept until `flush`

    def start(self, cwd: Path, instructions: str, tools: list[str]) -> None: ...

    def say(self, text: str) -> None: ...

    def request(self) -> None: ...

    def take(self, step: Step) -> None: ...

    def start_over(self, summary: str) -> None: ...

    def flush(self) -> None:
        lines_file, pack_file = self._files(self._folder)
        for path, data in ((pack_file, self._pack), (lines_file, self._lines)):
            if data:
                self._folder.prepare(path)
                with path.open("ab") as file:
                    file.write(data)
                data.clear()

    def move_to(self, folder: DataFolder) -> None:
        for old, new in zip(self._files(self._folder), self._files(folder), strict=True):
            if old.exists():
                folder.prepare(new)
                old.rename(new)
        self._folder = folder

    def _files(self, folder: DataFolder) -> tuple[Path, Path]:
        records = folder.records_of(self._writer.kernel, self._writer.id)
        return records, pack_beside(records)

    def _record(self, kind: type, **fields) -> None:
        writer = self._writer
        record = kind(v=1, kernel=writer.kernel, session_id=writer.id, at=writer.clock.stamp(), **fields)
        self._lines += encode_line([record]) + b"\n"


class _StateRecorder(Recorder):
    """A host that states the model and the window at the start and whenever the agent hands back."""

    def start(self, cwd: Path, instructions: str, tools: list[str]) -> None:
        self._cwd = cwd
        self._state()

    def take(self, step: Step) -> None:
        if not step.command:
            self._state()

    def _state(self, **fields) -> None:
        place = {"cwd": str(self._cwd), "transcript": str(self._writer.path)}
        self._record(StateRecord, model=self._writer.model, size=WINDOW, **place, **fields)


class _StatusLineRecorder(_StateRecorder):
    """Claude Code's status line states the window once, and the cost whenever the agent hands back."""

    _dollars = 0.0

    def take(self, step: Step) -> None:
        self._dollars += step.used * _DOLLARS_PER_TOKEN
        if not step.command:
            self._record(StateRecord, kernel_cost=self._dollars)


class _CaptureRecorder(_StateRecorder):
    """oh-my-pi's extension records each request's body and usage, beside the states.

    `Journal.append` encodes and hashes every body whole, which would take minutes for 100 MB. So each
    message goes into the pack once, in the lines that the pack's own code cuts, and a body points to them.
    """

    def start(self, cwd: Path, instructions: str, tools: list[str]) -> None:
        functions = [
            {"name": name, "description": text, "parameters": {"type": "object"}}
            for name, text in zip(["bash", *(f"tool{n}" for n in range(1, len(tools)))], tools, strict=True)
        ]
        body = {
            "model": self._writer.model,
            "tools": [{"type": "function", "function": function} for function in functions],
            "messages": [{"role": "system", "content": instructions}],
        }
        lines = list(pack._cut({"body": body}, levels=2))
        self._pack += pack._FIRST_LINE
        self._pack_size, self._requests = len(self._pack), 0
        self._opening, self._closing = self._store(lines[:-3]), self._store(lines[-3:])
        self._forget_messages()
        super().start(cwd, instructions, tools)

    def say(self, text: str) -> None:
        self._add_message("user", text)

    def request(self) -> None:
        (opening, first), (closing, last) = self._opening, self._closing
        spans = opening, (self._messages_start, self._pack_size - self._messages_start), closing
        self._requests += 1
        self._record(
            RequestRecord,
            request_id=f"request-{self._requests}",
            api="openai-chat",
            model=self._writer.model,
            size=WINDOW,
            leaf_id=self._writer.leaf,
            packed=Packed(0, spans, pack._check([*first, *self._digests, *last])),
        )

    def take(self, step: Step) -> None:
        usage = {"input": step.used - step.cached, "output": 5, "cacheRead": step.cached, "cacheWrite": 0}
        request_id = f"request-{self._requests}"
        self._record(UsageRecord, request_id=request_id, usage=usage, response_id=step.response_id)
        if not step.command:
            self._add_message("assistant", step.text)
            self._state()
            return
        function = {"name": "bash", "arguments": encode_json({"command": step.command}).decode()}
        call = {"id": step.call_id, "type": "function", "function": function}
        self._add_message("assistant", step.text, tool_calls=[call])
        self._add_message("tool", step.output, tool_call_id=step.call_id)
        if step.screenshot:
            self._add_message("user", [{"type": "image_url", "image_url": {"url": step.screenshot.url}}])

    def start_over(self, summary: str) -> None:
        self._forget_messages()
        self.say(summary)
        self.say(OmpWriter.KEPT_PROMPT)
        self._state()

    def _state(self, **fields) -> None:
        super()._state(leaf_id=self._writer.leaf, provider="openai", headless=False, **fields)

    def _forget_messages(self) -> None:
        self._messages_start, self._digests = self._pack_size, []

    def _add_message(self, role: str, content: str | list[dict], **fields) -> None:
        _, digests = self._store([b"," + encode_json({"role": role, "content": content, **fields})])
        self._digests += digests

    def _store(self, lines: list[bytes]) -> tuple[pack.ByteSpan, list[bytes]]:
        """Returns where the lines lie in the pack, and their digests."""
        start, data = self._pack_size, b"\n".join(lines) + b"\n"
        self._pack += data
        self._pack_size += len(data)
        return (start, len(data)), [pack._digest(line) for line in lines]


RECORDERS = {ClaudeWriter: _StatusLineRecorder, OmpWriter: _CaptureRecorder, CodexWriter: _StateRecorder}
