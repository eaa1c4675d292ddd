"""opencode keeps all its sessions in one SQLite database."""

import os
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.remedies import Remedies
from ctx_sidecar.files.folders import comparable, files_in, is_within
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.kernels.base import Environment, Installer, Kernel, Location, Transcript

_SQLITE_SIGNATURE = b"SQLite format 3\0"


class Opencode(Kernel):
    """Its other modules are imported on first use, so that only opencode's users load sqlite3."""

    name = "opencode"
    title = "opencode"
    newest_tested = "2.2.5"
    setup_records_window = True

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        holders = (Path(os.path.realpath(path)).parent for path in _databases(environment))
        return list({_data_folder(environment), _chosen_database(environment).parent, *holders})

    def find(self, environment: Environment, workspace: str | None) -> Iterator[Location]:
        for path in _databases(environment):
            try:
                yield from _sessions_in(path, workspace)
            except SidecarError:
                continue  # it must not hide other sessions; asking for it by path names the cause

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        if not (_has_usual_name(path) or _has_usual_tables(path)):
            return None
        return _transcript(path, session_id, problems)

    def attribute(self, prompt: Prompt) -> Prompt:
        from ctx_sidecar.kernels.opencode.markers import attribute

        return attribute(prompt)

    def installer(self) -> Installer:
        from ctx_sidecar.kernels.opencode.installer import PluginInstaller

        return PluginInstaller()

    def remedies(self) -> Remedies:
        from ctx_sidecar.kernels.opencode.remedies import REMEDIES

        return REMEDIES


def _transcript(path: Path, session_id: str | None, problems: Problems) -> Transcript:
    from ctx_sidecar.kernels.opencode.database import Database
    from ctx_sidecar.kernels.opencode.v1.transcript import TranscriptV1
    from ctx_sidecar.kernels.opencode.v2.transcript import TranscriptV2

    database = Database(path, problems)
    try:
        session = database.session(session_id)
        if session is None:
            wanted = f"no session with the id {session_id!r}" if session_id else "no session"
            raise SidecarError("sessionNotFound", f"{path} holds {wanted}")
    except SidecarError:
        database.close()
        raise
    return (TranscriptV2 if session.is_v2 else TranscriptV1)(database, session)


def _data_folder(environment: Environment) -> Path:
    """opencode follows the XDG layout on macOS and Windows too."""
    return (environment.folder("XDG_DATA_HOME") or environment.home / ".local" / "share") / "opencode"


def _chosen_database(environment: Environment) -> Path:
    return _data_folder(environment) / (environment.variables.get("OPENCODE_DB") or "opencode.db")


def _has_usual_name(path: Path) -> bool:
    """Builds from another channel than the releases use `opencode-<channel>.db`."""
    return path.name.startswith("opencode") and path.suffix == ".db"


def _has_usual_tables(path: Path) -> bool:
    with open_regular(path) as file:
        if file.read(len(_SQLITE_SIGNATURE)) != _SQLITE_SIGNATURE:
            return False
    from ctx_sidecar.kernels.opencode.database import Database

    with closing(Database(path, Problems())) as database:
        return database.has_opencodes_tables()


def _databases(environment: Environment) -> list[Path]:
    listed = (Path(path) for path, _ in files_in(_data_folder(environment), ".db"))
    return sorted(filter(os.path.isfile, {_chosen_database(environment), *filter(_has_usual_name, listed)}))


def _sessions_in(path: Path, workspace: str | None) -> list[Location]:
    from ctx_sidecar.kernels.opencode.database import Database

    outer = workspace and comparable(workspace)
    is_wanted = cache(lambda folder: outer is None or is_within(comparable(folder), outer))
    with closing(Database(path, Problems())) as database:
        return [
            Location(str(path), updated_at, session_id)
            for session_id, folder, updated_at in database.listing()
            if is_wanted(folder)
        ]


KERNEL = Opencode()
