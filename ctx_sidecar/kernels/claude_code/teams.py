"""Teammates: agents that a session starts as processes of their own, each with a top-level transcript."""

import re
from contextlib import suppress
from pathlib import Path

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_name, as_time
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.folders import files_in
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.base import read_object
from ctx_sidecar.kernels.claude_code.moves import lies_in_a_project
from ctx_sidecar.kernels.claude_code.rows import Node

_LEAD_NAME = "team-lead"
_NAMED_AFTER_ITS_LEAD = re.compile("session-([0-9a-f]{8})")
_MOST_SEARCHED, _SEARCH_BYTES = 16, limits.MIB


def teammate_name(row: Json) -> str | None:
    """None for a row of the lead's, which may name the team too."""
    name = as_name(row.get("agentName"))
    return name if as_name(row.get("teamName")) and name != _LEAD_NAME else None


def lead_of(path: Path, first: Node) -> str | None:
    """The id of the session that started the teammate with this first row, if it can be found."""
    team = first.data["teamName"]
    if named := _NAMED_AFTER_ITS_LEAD.fullmatch(team):
        pattern = f"{named[1]}-*.jsonl"
        lead = next(path.parent.glob(pattern), None)
        if lead is None and lies_in_a_project(path):
            lead = next(path.parent.parent.glob(f"*/{pattern}"), None)
        if lead:
            return lead.stem
    return _configured_lead(path, team, first.at) or _neighbour_in_team(path, team, first.at)


def _configured_lead(path: Path, team: str, started_at: float) -> str | None:
    """The team's file goes when the team does, and a later team may take its name."""
    folder = re.sub("[^A-Za-z0-9_-]", "-", team)
    config = read_object(path.parent.parent.parent / "teams" / folder / "config.json")
    return as_name(config.get("leadSessionId")) if as_time(config.get("createdAt")) <= started_at else None


def _neighbour_in_team(path: Path, team: str, started_at: float) -> str | None:
    """A session of the same folder that was leading a team of this name by then."""
    written_since = sorted((at, name) for name, at in files_in(path.parent, ".jsonl") if at >= started_at)
    for _, name in written_since[:_MOST_SEARCHED]:
        with suppress(SidecarError, OSError), JsonlFile(Path(name), Problems()) as file:
            for row in file.backward(None, file.size - _SEARCH_BYTES, b'"teamName"'):
                if teammate_name(row.data):
                    break
                if row.data.get("teamName") == team and as_time(row.data.get("timestamp")) <= started_at:
                    return file.path.stem
    return None
