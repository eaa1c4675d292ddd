"""One session's file, or one subagent's."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ctx_sidecar.core.branch.entries import Entry, SessionInfo
from ctx_sidecar.core.json_values import Json, as_dict, as_name, as_time
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.files.memory import search_back
from ctx_sidecar.kernels.base import Transcript, hand_over, read_object
from ctx_sidecar.kernels.qwen_code.entries import QwenReplay
from ctx_sidecar.kernels.qwen_code.rows import is_qwens, is_typed, payload_of, text_of, unknown_type
from ctx_sidecar.kernels.replay import AppendedTranscript


def open_transcript(path: Path, problems: Problems) -> Transcript | None:
    def read(file: JsonlFile) -> Transcript | None:
        first = next(file.opening(), None)
        return QwenTranscript(file, first.data) if first and is_qwens(first.data) else None

    return hand_over(JsonlFile(path, problems), read)


class QwenTranscript(AppendedTranscript[QwenReplay]):
    unknown_type = staticmethod(unknown_type)

    def __init__(self, file: JsonlFile, first: Json) -> None:
        session_id = first["sessionId"]
        agent = as_name(first.get("agentId")) if first.get("isSidechain") else None
        about = read_object(file.path.with_suffix(".meta.json")) if agent else {}
        info = SessionInfo(
            kernel="qwen-code",
            id=f"{session_id}.{agent}" if agent else session_id,
            path=str(file.path),
            cwd=as_name(first.get("cwd")),
            parent_id=session_id if agent else None,
            title=as_name(about.get("description")) if agent else _title(file),
            started_at=as_time(first.get("timestamp")),
            version=as_name(first.get("version")),
        )
        model = as_name(about.get("model")) or as_name(as_dict(about.get("persistedCliFlags")).get("model"))
        super().__init__(file, info, partial(QwenReplay, model))

    def rebuild(self, rows: list[JsonRow], reply: Entry | None) -> Prompt:
        from ctx_sidecar.kernels.qwen_code.request import rebuild

        return rebuild([row.data for row in rows])

    def typed_prompts(self) -> Iterator[str]:
        messages = (
            row.data for row in self.file.forward(containing=b'"user"') if row.data.get("type") == "user"
        )
        return (text_of(message) for message in messages if is_typed(message))


def _title(file: JsonlFile) -> str | None:
    named = (row.data for row in search_back(file, None, 0, b'"custom_title"'))
    return next(filter(None, (as_name(payload_of(row).get("customTitle")) for row in named)), None)
