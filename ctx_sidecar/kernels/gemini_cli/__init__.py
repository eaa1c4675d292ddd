"""Gemini CLI keeps each session as a log of messages and edits, or in older versions as one document."""

from collections.abc import Iterable
from pathlib import Path

from ctx_sidecar.core.branch.live_model import ModelInUse
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.window import Defaults
from ctx_sidecar.kernels.base import Environment, Kernel, Location, Transcript
from ctx_sidecar.kernels.gemini_cli import discovery
from ctx_sidecar.kernels.gemini_cli.formats import open_log
from ctx_sidecar.kernels.gemini_cli.transcript import GeminiTranscript

_WINDOW = 1_048_576  # for any model that it does not single out
_OTHER_WINDOWS = {"gemma-4-31b-it": 256_000, "gemma-4-26b-a4b-it": 256_000}


class GeminiCli(Kernel):
    name = "gemini-cli"
    title = "Gemini CLI"
    newest_tested = "0.72.0"
    acp_name = "gemini(-cli)?"

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        return discovery.watched_folders(environment, workspace)

    def find(self, environment: Environment, workspace: str | None) -> Iterable[Location]:
        return discovery.sessions(environment, workspace)

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        opened = open_log(discovery.live_file(path), problems)
        return GeminiTranscript(*opened) if opened else None

    def may_hold(self, location: Location, session_id: str) -> bool:
        return session_id.startswith(discovery.short_id(location.path) or "")

    def defaults(self, model: ModelInUse, version: str | None) -> Defaults:
        return Defaults((_OTHER_WINDOWS.get(model.name, _WINDOW),), lambda window: window // 2)


KERNEL = GeminiCli()
