"""Where sessions lie: `<root>/<name made from the cwd>/<time>_<id>.jsonl`, and subagents' in subfolders."""

import re
from collections.abc import Iterator
from itertools import starmap
from pathlib import Path

from ctx_sidecar.files.folders import files_in, subfolders
from ctx_sidecar.kernels.base import Location
from ctx_sidecar.kernels.project_folders import ProjectFolders


def _is_named_after(folder: Path, cwd: str) -> bool:
    name = re.split(r"[\\/]", cwd)[-1].replace(":", "-")
    return name.casefold() in folder.name.casefold()


PROJECTS = ProjectFolders(_is_named_after)


def sessions_in(folder: Path, with_subagents: bool) -> Iterator[Location]:
    yield from starmap(Location, files_in(folder, ".jsonl"))
    for inner in subfolders(folder) if with_subagents else ():
        if not inner.is_symlink():
            yield from sessions_in(inner, with_subagents)
