"""opencode keeps all its sessions in one SQLite database."""

from collections.abc import Iterator
from pathlib import Path

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels.base import Environment, Installer, Kernel, Location, Transcript
from ctx_sidecar.kernels.opencode import discovery


class Opencode(Kernel):
    """Its other modules are imported on first use, so that only opencode's users load sqlite3."""

    name = "opencode"
    title = "opencode"
    newest_tested = "2.2.5"
    setup_records_window = True

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        return discovery.watched_folders(environment)

    def find(self, environment: Environment, workspace: str | None) -> Iterator[Location]:
        return discovery.sessions(environment, workspace)

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        if not discovery.is_database(path):
            return None
        from ctx_sidecar.kernels.opencode.transcript import open_transcript

        return open_transcript(path, session_id, problems)

    def installer(self) -> Installer:
        from ctx_sidecar.kernels.opencode.installer import PluginInstaller

        return PluginInstaller()


KERNEL = Opencode()
