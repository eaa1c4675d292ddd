"""oh-my-pi."""

from pathlib import Path

from ctx_sidecar.core.branch.live_model import ModelInUse
from ctx_sidecar.core.window import Defaults
from ctx_sidecar.files.folders import subfolders
from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.kernels.pi_family import AGENT_VARIABLE, RESERVE, SESSIONS_VARIABLE, PiFamily


class OhMyPi(PiFamily):
    name = "omp"
    title = "oh-my-pi"
    newest_tested = "18.2.3"
    acp_name = "oh-my-pi|omp"

    def agent_folder(self, environment: Environment) -> Path:
        variables, config = environment.variables, _config_folder(environment)
        profile = variables.get("OMP_PROFILE", variables.get("PI_PROFILE"))
        if profile and profile != "default":
            return config / "profiles" / profile / "agent"
        return environment.folder(AGENT_VARIABLE) or config / "agent"

    def roots(self, environment: Environment, workspace: str | None) -> list[Path]:
        """An editor seldom has the terminal's variables, so every profile is searched."""
        config = _config_folder(environment)
        data = (environment.folder("XDG_DATA_HOME") or environment.home / ".local" / "share") / "omp"
        homes = [
            self.agent_folder(environment),
            config / "agent",
            *(profile / "agent" for profile in subfolders(config / "profiles")),
            data,
            *subfolders(data / "profiles"),
        ]
        return [
            *filter(None, [environment.folder(SESSIONS_VARIABLE)]),
            *(home / "sessions" for home in homes),
        ]

    def defaults(self, model: ModelInUse, version: str | None) -> Defaults:
        return Defaults(compact_at=_compact_at)


def _compact_at(window: int) -> int:
    """It keeps 15% free, or the fixed reserve where that is more and the window has room for it."""
    share = window * 15 // 100
    return window - (RESERVE if share < RESERVE < window - share else share)


def _config_folder(environment: Environment) -> Path:
    return environment.home / (environment.variables.get("PI_CONFIG_DIR") or ".omp")


KERNEL = OhMyPi()
