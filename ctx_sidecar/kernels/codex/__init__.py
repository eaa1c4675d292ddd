"""The Codex CLI, and the editor extension and app that share its rollout files."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ctx_sidecar.core.branch.live_model import ModelInUse
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.window import Defaults
from ctx_sidecar.files.folders import subfolders
from ctx_sidecar.kernels.base import Environment, Kernel, Location, Transcript, is_at_least
from ctx_sidecar.kernels.codex import discovery

# A thread that is resumed grows in the folder of its first day. An older one is found by the next query.
_WATCHED_DAYS = 90
# Both are of the model's nominal window. Early versions recorded all of it, and compacted by other rules.
_RECORDED_PERCENT, _COMPACTION_PERCENT = 95, 90
_PERCENTS_SINCE = "0.100"
_ROLLOUTS = discovery.Rollouts()
_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-")


class Codex(Kernel):
    name = "codex"
    title = "Codex"
    newest_tested = "0.177.3"
    acp_name = "codex-acp"

    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        sessions = _home(environment) / discovery.SESSIONS
        days = [Path(day) for day in discovery.day_folders(str(sessions))[:_WATCHED_DAYS]]
        years = subfolders(sessions)
        return [sessions, *years, *(month for year in years for month in subfolders(year)), *days]

    def find(self, environment: Environment, workspace: str | None) -> Iterable[Location]:
        home = _home(environment)
        folders = discovery.day_folders(str(home / discovery.SESSIONS))
        # The user has put an archived thread away, so it is never a workspace's session.
        archive = [] if workspace else [str(home / discovery.ARCHIVE)]
        return _ROLLOUTS.live_files([*folders, *archive], workspace)

    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        from ctx_sidecar.kernels.codex.transcript import open_thread

        return open_thread(path, problems)

    def may_hold(self, location: Location, session_id: str) -> bool:
        name = os.path.basename(location.path)
        return session_id in name or not _UUID.search(name)

    def defaults(self, model: ModelInUse, version: str | None) -> Defaults:
        if not is_at_least(version, _PERCENTS_SINCE):
            return Defaults()
        return Defaults(compact_at=lambda window: window * _COMPACTION_PERCENT // _RECORDED_PERCENT)


def _home(environment: Environment) -> Path:
    return environment.folder("CODEX_HOME") or environment.home / ".codex"


KERNEL = Codex()
