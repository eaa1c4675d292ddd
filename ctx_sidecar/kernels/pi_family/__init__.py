"""pi, and oh-my-pi, which grew out of it. They share a session format and an extension API."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path

from ctx_sidecar.core.json_values import Json
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.files.folders import subfolders
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.base import Environment, Installer, Kernel, Location, Transcript, hand_over
from ctx_sidecar.kernels.pi_family.discovery import PROJECTS, sessions_in
from ctx_sidecar.kernels.pi_family.header import read_header
from ctx_sidecar.kernels.pi_family.transcript import PiTranscript

AGENT_VARIABLE = "PI_CODING_AGENT_DIR"
SESSIONS_VARIABLE = "PI_CODING_AGENT_SESSION_DIR"
RESERVE = 16_384  # what both keep free by default; capture.ts has it too
_SESSION_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+)\.jsonl")


class PiFamily(Kernel):
    setup_records_window = True

    @abstractmethod
    def agent_folder(self, environment: Environment) -> Path:
        """Where the kernel keeps its settings and extensions."""

    @abstractmethod
    def roots(self, environment: Environment, workspace: str | None) -> list[Path]:
        """Every folder that the kernel's settings could have put sessions under."""

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        roots = list(dict.fromkeys(self.roots(environment, workspace)))
        projects = [folder for root in roots for folder in subfolders(root)]
        return roots + PROJECTS.of_workspace(projects, workspace)

    def find(self, environment: Environment, workspace: str | None) -> Iterator[Location]:
        roots = self.roots(environment, workspace)
        for folder in self.folders(environment, workspace):
            yield from sessions_in(folder, with_subagents=folder not in roots)

    def may_hold(self, location: Location, session_id: str) -> bool:
        named = _SESSION_NAME.fullmatch(Path(location.path).name)
        return named is None or named[1] == session_id

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        def read(file: JsonlFile) -> Transcript | None:
            header = read_header(file, self.name)
            return PiTranscript(file, header, self.attribute, problems) if header else None

        return hand_over(JsonlFile(path, problems), read)

    def read_messages(self, messages: list[Json]) -> Prompt:
        from ctx_sidecar.kernels.pi_family.messages import MessageReader

        rows = ((f"messages[{i}]", {"type": "message", "message": m}) for i, m in enumerate(messages))
        return Prompt(MessageReader(Path(), None, keeps_all_thinking=True).blocks(rows))

    def installer(self) -> Installer:
        from ctx_sidecar.kernels.pi_family.installer import CaptureInstaller

        return CaptureInstaller(self.name, self.agent_folder)
