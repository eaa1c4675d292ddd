"""Claude Code. docs/kernels/claude-code.md describes its files."""

from collections.abc import Iterable
from pathlib import Path

from ctx_sidecar.core.branch.live_model import ModelInUse
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.window import Defaults
from ctx_sidecar.kernels.base import Environment, Installer, Kernel, Location, Transcript
from ctx_sidecar.kernels.claude_code import discovery
from ctx_sidecar.kernels.claude_code.defaults import MARGIN, SUMMARY_ROOM, compaction_window, windows_of
from ctx_sidecar.kernels.claude_code.identity import NAME, may_name
from ctx_sidecar.kernels.claude_code.transcript import open_transcript


class ClaudeCode(Kernel):
    name = NAME
    title = "Claude Code"
    newest_tested = "2.1.358"
    acp_name = "claude-(agent|code)-acp"
    setup_records_window = True
    setup_reaches_subagents = False
    moves_sessions = True

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        return [*discovery.projects_folders(environment), *discovery.project_folders(environment, workspace)]

    def find(self, environment: Environment, workspace: str | None) -> Iterable[Location]:
        return discovery.transcripts(environment, workspace)

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        return open_transcript(path, session_id, problems)

    def may_hold(self, location: Location, session_id: str) -> bool:
        return may_name(location.path, session_id)

    def defaults(self, model: ModelInUse, version: str | None) -> Defaults:
        def compact_at(window: int) -> int | None:
            within = compaction_window(model.name, window, version)
            return within - SUMMARY_ROOM - MARGIN if within else None

        return Defaults(windows_of(model, version), compact_at, SUMMARY_ROOM + MARGIN)

    def installer(self) -> Installer:
        from ctx_sidecar.kernels.claude_code.installer import SettingsInstaller

        return SettingsInstaller()


KERNEL = ClaudeCode()
