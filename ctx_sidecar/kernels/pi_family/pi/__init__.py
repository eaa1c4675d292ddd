"""pi, under its present package name and its old one."""

from pathlib import Path

from ctx_sidecar.core.branch.live_model import ModelInUse
from ctx_sidecar.core.json_values import as_name
from ctx_sidecar.core.window import Defaults
from ctx_sidecar.kernels.base import Environment, read_object
from ctx_sidecar.kernels.pi_family import AGENT_VARIABLE, RESERVE, SESSIONS_VARIABLE, PiFamily


class Pi(PiFamily):
    name = "pi"
    title = "pi"
    newest_tested = "1.10.0"
    acp_name = "pi-acp"

    def agent_folder(self, environment: Environment) -> Path:
        return environment.folder(AGENT_VARIABLE) or environment.home / ".pi" / "agent"

    def roots(self, environment: Environment, workspace: str | None) -> list[Path]:
        agent = self.agent_folder(environment)
        project = Path(workspace or environment.home)
        configured = [
            _configured(folder / "settings.json", project, environment) for folder in (agent, project / ".pi")
        ]
        default = environment.home / ".pi" / "agent" / "sessions"
        return [
            *filter(None, [environment.folder(SESSIONS_VARIABLE), *configured]),
            agent / "sessions",
            default,
        ]

    def defaults(self, model: ModelInUse, version: str | None) -> Defaults:
        return Defaults(compact_at=lambda window: window - RESERVE if window > RESERVE else None)


def _configured(settings: Path, project: Path, environment: Environment) -> Path | None:
    folder = as_name(read_object(settings).get("sessionDir"))
    return project / environment.expand(folder) if folder else None


KERNEL = Pi()
