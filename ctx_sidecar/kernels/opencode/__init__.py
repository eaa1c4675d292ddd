"""opencode keeps all its sessions in one SQLite database."""

import os
from collections.abc import Iterator
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels.base import Environment, Installer, Kernel, Location, Transcript
from ctx_sidecar.kernels.opencode.discovery import (
    chosen_database,
    data_folder,
    databases,
    has_usual_name,
    has_usual_tables,
    sessions_in,
)


class Opencode(Kernel):
    """Its other modules are imported on first use, so that only opencode's users load sqlite3."""

    name = "opencode"
    title = "opencode"
    newest_tested = "2.2.5"
    setup_records_window = True

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        holders = (Path(os.path.realpath(path)).parent for path in databases(environment))
        return list({data_folder(environment), chosen_database(environment).parent, *holders})

    def find(self, environment: Environment, workspace: str | None) -> Iterator[Location]:
        for path in databases(environment):
            try:
                yield from sessions_in(path, workspace)
            except SidecarError:
                continue  # it must not hide other sessions; asking for it by path names the cause

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        if not (has_usual_name(path) or has_usual_tables(path)):
            return None
        from ctx_sidecar.kernels.opencode.transcript import open_transcript

        return open_transcript(path, session_id, problems)

    def installer(self) -> Installer:
        from ctx_sidecar.kernels.opencode.installer import PluginInstaller

        return PluginInstaller()


KERNEL = Opencode()
