"""Where opencode keeps its databases, and which sessions each one holds."""

import os
from contextlib import closing
from functools import cache
from pathlib import Path

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.folders import comparable, files_in, is_within
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.kernels.base import Environment, Location

_SQLITE_SIGNATURE = b"SQLite format 3\0"


def data_folder(environment: Environment) -> Path:
    """opencode follows the XDG layout on macOS and Windows too."""
    return (environment.folder("XDG_DATA_HOME") or environment.home / ".local" / "share") / "opencode"


def chosen_database(environment: Environment) -> Path:
    return data_folder(environment) / (environment.variables.get("OPENCODE_DB") or "opencode.db")


def has_usual_name(path: Path) -> bool:
    """Builds from another channel than the releases use `opencode-<channel>.db`."""
    return path.name.startswith("opencode") and path.suffix == ".db"


def has_usual_tables(path: Path) -> bool:
    with open_regular(path) as file:
        if file.read(len(_SQLITE_SIGNATURE)) != _SQLITE_SIGNATURE:
            return False
    from ctx_sidecar.kernels.opencode.database import Database

    with closing(Database(path, Problems())) as database:
        return database.has_opencodes_tables()


def databases(environment: Environment) -> list[Path]:
    listed = (Path(path) for path, _ in files_in(data_folder(environment), ".db"))
    return sorted(filter(os.path.isfile, {chosen_database(environment), *filter(has_usual_name, listed)}))


def sessions_in(path: Path, workspace: str | None) -> list[Location]:
    from ctx_sidecar.kernels.opencode.database import Database

    outer = workspace and comparable(workspace)
    is_wanted = cache(lambda folder: outer is None or is_within(comparable(folder), outer))
    with closing(Database(path, Problems())) as database:
        return [
            Location(str(path), updated_at, session_id)
            for session_id, folder, updated_at in database.listing()
            if is_wanted(folder)
        ]
