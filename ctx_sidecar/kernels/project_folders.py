"""Finding a workspace's folders of sessions, for kernels that name each after a project's path."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.folders import comparable, is_within, spellings
from ctx_sidecar.files.jsonl import JsonlFile

_OPENING_BYTES = 256 << 10


def _first_cwd(folder: Path) -> str | None:
    for path in folder.glob("*.jsonl"):
        with suppress(SidecarError, OSError), JsonlFile(path, Problems()) as file:
            for row in file.forward(0, _OPENING_BYTES, b'"cwd"'):
                if isinstance(cwd := row.data.get("cwd"), str):
                    return cwd
    return None


class ProjectFolders:
    """Names lose information and change form, so a folder is passed over only if it is plainly another's."""

    def __init__(
        self, is_named_after: Callable[[Path, str], bool], any_cwd: Callable[[Path], str | None] = _first_cwd
    ) -> None:
        self._is_named_after, self._any_cwd = is_named_after, any_cwd
        self._owners: dict[Path, str | None] = {}

    def of_workspace(self, folders: list[Path], workspace: str | None) -> list[Path]:
        """Those that may hold sessions of the workspace, or of a folder below it. With None, all."""
        if workspace is None:
            return folders
        names, here = spellings(workspace), comparable(workspace)
        return [
            folder
            for folder in folders
            if any(self._is_named_after(folder, name) for name in names)
            or not self._is_anothers(folder, here)
        ]

    def _is_anothers(self, folder: Path, workspace: str) -> bool:
        """Whether the folder is named after a session's cwd that lies outside this comparable workspace."""
        if folder not in self._owners and (cwd := self._any_cwd(folder)):
            self._owners[folder] = comparable(cwd) if self._is_named_after(folder, cwd) else None
        owner = self._owners.get(folder)
        return owner is not None and not is_within(owner, workspace)
