"""Where opencode keeps its databases, and which sessions each one holds."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.folders import comparable, files_in, is_within
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.kernels.base import Environment, Location
from ctx_sidecar.kernels.opencode.brand import BRANDS, Brand

_SQLITE_SIGNATURE = b"SQLite format 3\0"


def watched_folders(brand: Brand, environment: Environment) -> list[Path]:
    holders = (Path(os.path.realpath(path)).parent for path in _databases(brand, environment))
    return list({_data_folder(brand, environment), _chosen_database(brand, environment).parent, *holders})


def sessions(brand: Brand, environment: Environment, workspace: str | None) -> Iterator[Location]:
    for path in _databases(brand, environment):
        # A bad one must not hide other sessions. Asking for it by path names the cause.
        with suppress(SidecarError):
            yield from _sessions_in(path, workspace)


def _data_folder(brand: Brand, environment: Environment) -> Path:
    """opencode follows the XDG layout on macOS and Windows too."""
    return (environment.folder("XDG_DATA_HOME") or environment.home / ".local" / "share") / brand.name


def _chosen_database(brand: Brand, environment: Environment) -> Path:
    chosen = environment.variables.get(f"{brand.name.upper()}_DB")
    return _data_folder(brand, environment) / (chosen or f"{brand.name}.db")


def is_database(brand: Brand, path: Path) -> bool:
    """Whether the file is this brand's, by its name or else by its tables."""
    if named := [each for each in BRANDS if each.names(path)]:
        return named == [brand]
    with open_regular(path) as file:
        if file.read(len(_SQLITE_SIGNATURE)) != _SQLITE_SIGNATURE:
            return False
    from ctx_sidecar.kernels.opencode.database import Database

    with closing(Database(path, Problems())) as database:
        return database.has_opencodes_tables()


def _databases(brand: Brand, environment: Environment) -> list[Path]:
    listed = (Path(path) for path, _ in files_in(_data_folder(brand, environment), ".db"))
    return sorted(
        filter(os.path.isfile, {_chosen_database(brand, environment), *filter(brand.names, listed)})
    )


def _sessions_in(path: Path, workspace: str | None) -> list[Location]:
    from ctx_sidecar.kernels.opencode.database import Database

    outer = workspace and comparable(workspace)
    is_wanted = cache(lambda folder: outer is None or is_within(comparable(folder), outer))
    with closing(Database(path, Problems())) as database:
        return [
            Location(str(path), updated_at, session_id)
            for session_id, (updated_at, folder) in database.listing().items()
            if is_wanted(folder)
        ]
