"""Kimi Code keeps a log for each agent of a session, with every request's prompt and tools."""

from collections.abc import Iterable
from pathlib import Path

from ctx_sidecar.core.branch.live_model import ModelInUse
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.window import Defaults, share_or_reserve
from ctx_sidecar.kernels.base import Environment, Kernel, Location, Transcript
from ctx_sidecar.kernels.kimi_code import discovery


class KimiCode(Kernel):
    name = "kimi-code"
    title = "Kimi Code"
    newest_tested = "2.1.0"
    acp_name = "kimi code( cli)?"

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        return discovery.watched_folders(environment, workspace)

    def find(self, environment: Environment, workspace: str | None) -> Iterable[Location]:
        return discovery.sessions(environment, workspace)

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        from ctx_sidecar.kernels.kimi_code.transcript import open_transcript

        return open_transcript(path, problems)

    def may_hold(self, location: Location, session_id: str) -> bool:
        return session_id.partition(".")[0] in location.path

    def defaults(self, model: ModelInUse, version: str | None) -> Defaults:
        windows = (model.configured_window,) if model.configured_window else ()
        return Defaults(windows, share_or_reserve(85, 50_000))


KERNEL = KimiCode()
