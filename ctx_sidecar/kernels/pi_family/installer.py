"""Puts the capture extension into the folder from which a kernel loads its extensions."""

import json
import os
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.kernels.base import Environment, FileChange, Installer

# Every version of the extension opens with these words. That is how we know a file for ours.
_SIGNATURE = b"// ctx-sidecar capture extension."
_BLANK_SETUP = 'const SETUP = { kernel: "", dataFolder: "" };'


class CaptureInstaller(Installer):
    adds = "an extension that records each request, the window and the live branch"

    def __init__(self, kernel_name: str, agent_folder: Callable[[Environment], Path]) -> None:
        self._kernel_name = kernel_name
        self._agent_folder = agent_folder

    def is_installed(self, environment: Environment) -> bool:
        return _our_content(self._path(environment)) is not None

    def plan_install(self, environment: Environment, data_folder: Path) -> list[FileChange]:
        path, wanted = self._path(environment), self._extension(data_folder)
        present = _our_content(path)
        if present is None and os.path.lexists(path):
            message = f"{path} is in the way: it cannot be read as our extension. Move it, then try again"
            raise SidecarError("setupRefused", message)
        summary = "add the capture extension" if present is None else "update the capture extension"
        return [] if present == wanted else [FileChange(path, wanted, summary)]

    def plan_removal(self, environment: Environment, data_folder: Path) -> list[FileChange]:
        if not self.is_installed(environment):
            return []
        return [FileChange(self._path(environment), None, "remove the capture extension")]

    def _path(self, environment: Environment) -> Path:
        """Each kernel has a copy of its own, because one variable can give both the same folder."""
        return self._agent_folder(environment) / "extensions" / f"ctx-sidecar-{self._kernel_name}.ts"

    def _extension(self, data_folder: Path) -> bytes:
        source = (files(__package__) / "capture.ts").read_text(encoding="utf-8")
        setup = json.dumps({"kernel": self._kernel_name, "dataFolder": str(data_folder.absolute())})
        return source.replace(_BLANK_SETUP, f"const SETUP = {setup};").encode()


def _our_content(path: Path) -> bytes | None:
    try:
        content = path.read_bytes() if path.is_file() else b""
    except OSError:
        return None
    return content if content.removeprefix(b"\xef\xbb\xbf").startswith(_SIGNATURE) else None
