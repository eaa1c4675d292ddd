"""Qwen Code keeps each session as a tree of rows, whose messages are Gemini's."""

from collections.abc import Iterable
from pathlib import Path

from ctx_sidecar.core.branch.live_model import ModelInUse
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.window import Defaults, share_or_reserve
from ctx_sidecar.kernels.base import Environment, Kernel, Location, Transcript
from ctx_sidecar.kernels.qwen_code import discovery


class QwenCode(Kernel):
    name = "qwen-code"
    title = "Qwen Code"
    newest_tested = "0.24.4"
    acp_name = "qwen-code"

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        return discovery.watched_folders(environment, workspace)

    def find(self, environment: Environment, workspace: str | None) -> Iterable[Location]:
        return discovery.sessions(environment, workspace)

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        from ctx_sidecar.kernels.qwen_code.transcript import open_transcript

        return open_transcript(path, problems)

    def may_hold(self, location: Location, session_id: str) -> bool:
        return session_id.partition(".")[0] in location.path

    def defaults(self, model: ModelInUse, version: str | None) -> Defaults:
        return Defaults(compact_at=share_or_reserve(85, 33_000))


KERNEL = QwenCode()
