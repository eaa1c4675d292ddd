"""GitHub Copilot CLI keeps each session as a log of events, its subagents' among them."""

from collections.abc import Iterable
from pathlib import Path

from ctx_sidecar.core.branch.live_model import ModelInUse
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.window import Defaults
from ctx_sidecar.kernels.base import Environment, Kernel, Location, Transcript
from ctx_sidecar.kernels.copilot_cli import discovery


class CopilotCli(Kernel):
    name = "copilot-cli"
    title = "Copilot CLI"
    newest_tested = "1.0.102"
    acp_name = "copilot"

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        return discovery.watched_folders(environment)

    def find(self, environment: Environment, workspace: str | None) -> Iterable[Location]:
        return discovery.sessions(environment, workspace)

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        from ctx_sidecar.kernels.copilot_cli.transcript import open_transcript

        return open_transcript(path, session_id, problems)

    def may_hold(self, location: Location, session_id: str) -> bool:
        return session_id.startswith(Path(location.path).parent.name)

    def defaults(self, model: ModelInUse, version: str | None) -> Defaults:
        return Defaults(compact_at=lambda window: window * 80 // 100)


KERNEL = CopilotCli()
