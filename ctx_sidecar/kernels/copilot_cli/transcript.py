"""One session's events, or those of one of its subagents."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry, SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import as_dict, as_name, as_text, as_time, encode_json
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.files.memory import search_back
from ctx_sidecar.files.reading import read_text
from ctx_sidecar.kernels.base import Transcript, hand_over
from ctx_sidecar.kernels.copilot_cli.entries import CopilotReplay
from ctx_sidecar.kernels.copilot_cli.rows import CopilotEvent, event_of, is_typed, unknown_type
from ctx_sidecar.kernels.replay import AppendedTranscript

_DETAILS = "workspace.yaml"
# Only a name that stands plainly on one line. For any other, the first prompt is as good.
_NAME = re.compile(r"""^name: ([^\s"'|>][^\r\n]*)\r?\n(?! )""", re.MULTILINE)


def open_transcript(path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
    def read(file: JsonlFile) -> Transcript | None:
        first = next(file.opening(), None)
        start = event_of(first) if first else None
        if not (start and start.type == "session.start" and as_name(start.data.get("sessionId"))):
            return None
        info = _describe(file, start)
        if not (session_id and session_id.startswith(f"{info.id}.")):
            return CopilotTranscript(file, info, None)
        agent = session_id.removeprefix(f"{info.id}.")
        started = next((event for event in _subagents(file) if event.agent == agent), None)
        if started is None:
            raise SidecarError("sessionNotFound", f"{path} holds no subagent {session_id!r}")
        title = as_name(started.data.get("agentDescription"))
        child = replace(info, id=session_id, parent_id=info.id, title=title, started_at=started.at)
        return CopilotTranscript(file, child, agent)

    return hand_over(JsonlFile(path, problems), read)


class CopilotTranscript(AppendedTranscript[CopilotReplay]):
    unknown_type = staticmethod(unknown_type)

    def __init__(self, file: JsonlFile, info: SessionInfo, agent: str | None) -> None:
        super().__init__(file, info, partial(CopilotReplay, agent), encode_json(agent) if agent else b"")
        self._agent = agent

    def rebuild(self, rows: list[JsonRow], reply: Entry | None) -> Prompt:
        from ctx_sidecar.kernels.copilot_cli.request import rebuild

        newest = reply or next((entry for entry in self.walk() if entry.model), None)
        return rebuild(list(map(event_of, rows)), newest.model if newest else None)

    def typed_prompts(self) -> Iterator[str]:
        events = map(event_of, self.file.forward(containing=b'"user.message"'))
        own = (event.data for event in events if (event.type, event.agent) == ("user.message", self._agent))
        return (as_text(message.get("content")) for message in own if is_typed(message))

    def inner_ids(self) -> list[str]:
        return [] if self._agent else [f"{self.info.id}.{event.agent}" for event in _subagents(self.file)]

    def is_closed(self) -> bool:
        last = next(self.file.backward(), None)
        return last is not None and event_of(last).type == "session.shutdown"


def _describe(file: JsonlFile, start: CopilotEvent) -> SessionInfo:
    cwd = as_name(as_dict(start.data.get("context")).get("cwd"))
    moves = (
        event_of(row) for kind in ("session.context_changed", "session.resume") for row in _latest(file, kind)
    )
    move = max(moves, key=lambda event: event.at, default=start).data
    now = as_name(as_dict(move.get("context", move)).get("cwd")) or cwd
    return SessionInfo(
        kernel="copilot-cli",
        id=start.data["sessionId"],
        path=str(file.path),
        cwd=now,
        first_cwd=None if now == cwd else cwd,
        title=_name(file.path.with_name(_DETAILS)),
        started_at=as_time(start.data.get("startTime")) or start.at,
        version=as_name(start.data.get("copilotVersion")),
    )


def _latest(file: JsonlFile, kind: str) -> list[JsonRow]:
    rows = (row for row in search_back(file, None, 0, encode_json(kind)) if row.data.get("type") == kind)
    return list(filter(None, [next((row for row in rows if "agentId" not in row.data), None)]))


def _subagents(file: JsonlFile) -> list[CopilotEvent]:
    events = map(event_of, search_back(file, None, 0, b'"subagent.started"'))
    return list({e.agent: e for e in events if e.type == "subagent.started" and e.agent}.values())[::-1]


def _name(details: Path) -> str | None:
    with suppress(SidecarError, ValueError):
        found = _NAME.search(read_text(details) + "\n")
        return found[1] if found else None
    return None
