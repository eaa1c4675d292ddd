"""What pi and oh-my-pi have in common as kernels."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.loose import Json
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt import Prompt
from ctx_sidecar.files.folders import comparable, files_in, is_within, spellings, subfolders
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.base import Environment, Installer, Kernel, Location, Transcript
from ctx_sidecar.kernels.pi_family.header import read_header
from ctx_sidecar.kernels.pi_family.transcript import PiTranscript

AGENT_VARIABLE = "PI_CODING_AGENT_DIR"
SESSIONS_VARIABLE = "PI_CODING_AGENT_SESSION_DIR"
_SESSION_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+)\.jsonl")


class PiFamily(Kernel):
    setup_records_window = True

    def __init__(self) -> None:
        self._cwd_by_folder: dict[Path, str] = {}

    @abstractmethod
    def agent_folder(self, environment: Environment) -> Path:
        """Where the kernel keeps its settings and extensions."""

    @abstractmethod
    def roots(self, environment: Environment, workspace: str | None) -> list[Path]:
        """Every folder that the kernel's settings could have put sessions under."""

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        roots = list(dict.fromkeys(self.roots(environment, workspace)))
        projects = [folder for root in roots for folder in subfolders(root)]
        return roots + [folder for folder in projects if self._may_serve(folder, workspace)]

    def find(self, environment: Environment, workspace: str | None) -> Iterator[Location]:
        roots = self.roots(environment, workspace)
        for folder in self.folders(environment, workspace):
            yield from _sessions_in(folder, with_subagents=folder not in roots)

    def may_hold(self, location: Location, session_id: str) -> bool:
        named = _SESSION_NAME.fullmatch(Path(location.path).name)
        return named is None or named[1] == session_id

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        file = JsonlFile(path, problems)
        try:
            header = read_header(file, self.name)
        except BaseException:
            file.close()
            raise
        if header is None:
            file.close()
            return None
        return PiTranscript(file, header, self.attribute, problems)

    def read_messages(self, messages: list[Json]) -> Prompt:
        from ctx_sidecar.kernels.pi_family.messages import MessageReader

        rows = ((f"messages[{i}]", {"type": "message", "message": m}) for i, m in enumerate(messages))
        return Prompt(MessageReader(Path(), None, keeps_all_thinking=True).blocks(rows))

    def installer(self) -> Installer:
        from ctx_sidecar.kernels.pi_family.installer import CaptureInstaller

        return CaptureInstaller(self.name, self.agent_folder)

    def _may_serve(self, folder: Path, workspace: str | None) -> bool:
        """Folder names lose information and have changed form, so one session's own word counts too."""
        if workspace is None:
            return True
        if any(
            re.split(r"[\\/]", path)[-1].replace(":", "-") in folder.name for path in spellings(workspace)
        ):
            return True
        cwd = self._cwd_by_folder.get(folder) or self._first_cwd(folder)
        if cwd:
            self._cwd_by_folder[folder] = cwd
        return cwd is None or is_within(cwd, comparable(workspace))

    def _first_cwd(self, folder: Path) -> str | None:
        for path in folder.glob("*.jsonl"):
            try:
                with JsonlFile(path, Problems()) as file:
                    cwd = next((row.data.get("cwd") for row in file.forward(0, 8192, b'"cwd"')), None)
            except (SidecarError, OSError):
                continue
            if isinstance(cwd, str):
                return comparable(cwd)
        return None


def _sessions_in(folder: Path, with_subagents: bool) -> Iterator[Location]:
    yield from (Location(path, modified) for path, modified in files_in(folder, ".jsonl"))
    for inner in subfolders(folder) if with_subagents else ():
        if not inner.is_symlink():
            yield from _sessions_in(inner, with_subagents)
