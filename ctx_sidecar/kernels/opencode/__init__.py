"""opencode keeps all its sessions in one SQLite database."""

from collections.abc import Iterator
from pathlib import Path

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels.base import Environment, Installer, Kernel, Location, Transcript
from ctx_sidecar.kernels.opencode import discovery
from ctx_sidecar.kernels.opencode.brand import OPENCODE


class Opencode(Kernel):
    """Its other modules are imported on first use, so that only opencode's users load sqlite3."""

    brand = OPENCODE
    name, title = brand
    newest_tested = "2.2.5"
    acp_name = "opencode"
    setup_records_window = True

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        return discovery.watched_folders(self.brand, environment)

    def find(self, environment: Environment, workspace: str | None) -> Iterator[Location]:
        return discovery.sessions(self.brand, environment, workspace)

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        if not discovery.is_database(self.brand, path):
            return None
        from ctx_sidecar.kernels.opencode.transcript import open_transcript

        return open_transcript(self, path, session_id, problems)

    def installer(self) -> Installer:
        from ctx_sidecar.kernels.opencode.installer import PluginInstaller

        return PluginInstaller(self.brand)


KERNEL = Opencode()
