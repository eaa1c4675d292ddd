"""Identifying the conversation in a file: a session, a subagent, or a session with inline subagents."""

import os
import re
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from ctx_sidecar.core import limits
from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_name, as_time
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.base import read_object
from ctx_sidecar.kernels.claude_code.moves import lies_in_a_project, moved_to
from ctx_sidecar.kernels.claude_code.rows import Node, as_node
from ctx_sidecar.kernels.claude_code.thread import Thread

NAME = "claude-code"

_AGENT_PREFIX = "agent-"
# Editor panels are "claude-vscode", or "sdk-ts" where an adapter runs the kernel.
_HEADLESS_ENTRYPOINTS = ("sdk-cli", "sdk-py", "mcp", "claude-code-github-action")
_OPENING_TYPES = ("summary", "file-history-snapshot")
_OPENING_ROWS = 500
# Another kernel's file is offered to us on every query, so it has to be turned down quickly.
_FOREIGN_ROWS = 4
_HOLDS_AN_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-|^agent-")
# The kernel writes the title again as the file grows, to keep it within this reach.
_TITLE_BYTES = 64 << 10
_INLINE_SEARCH_BYTES = 16 * limits.MIB


def may_name(path: str, session_id: str) -> bool:
    stem = os.path.basename(path).removesuffix(".jsonl")
    if stem in (session_id, _AGENT_PREFIX + session_id) or session_id.startswith(f"{stem}."):
        return True
    return not _HOLDS_AN_ID.search(stem) and lies_in_a_project(Path(path))


def identify(file: JsonlFile, wanted_id: str | None) -> tuple[SessionInfo, Thread] | None:
    """None if the file is not Claude Code's."""
    first, is_ours = _opening(file)
    if not is_ours:
        return None
    path = file.path
    last = next(filter(None, map(as_node, file.backward())), None) if first else None
    if first is None or last is None:
        return SessionInfo(NAME, path.stem, str(path)), Thread(file, _main_row)
    # A resumed session of an old version opens with rows copied under the earlier id.
    session_id = as_name(last.data.get("sessionId")) or path.stem
    queued_at = _first_queued_at(file, first)
    if agent_id := _agent_of(path, first, last):
        about = read_object(path.with_suffix(".meta.json"))
        title = as_name(about.get("description")) or as_name(about.get("agentType"))
        info = _describe(path, agent_id, first, last, session_id, title)
        return info, Thread(file, lambda data: True, session_id, queued_at)
    if wanted_id and wanted_id.startswith(f"{session_id}."):
        return _inline_subagent(file, session_id, wanted_id)
    info = _describe(path, session_id, first, last, None, _title(file))
    if cwd := moved_to(file, info.cwd, as_name(last.data.get("cwd"))):
        info = replace(info, cwd=cwd, first_cwd=info.cwd)
    return _with_team(info, path, first), Thread(file, _main_row, session_id, queued_at)


def inline_subagent_ids(file: JsonlFile, session_id: str) -> list[str]:
    """Old versions write subagents into the session's own file. Each goes by its first row."""
    start = file.size - _INLINE_SEARCH_BYTES
    flag = b'"isSidechain": true' if b'"isSidechain": ' in file.read(0, 1 << 16) else b'"isSidechain":true'
    nodes = Thread(file, _side_row).nodes_before(None, start, flag)
    return [f"{session_id}.{node.id}" for node in nodes if node.is_root]


def _opening(file: JsonlFile) -> tuple[Node | None, bool]:
    """The first row of the tree, and whether the rows up to it are Claude Code's."""
    is_in_place = lies_in_a_project(file.path)
    is_ours = is_in_place and file.size == 0
    for count, row in enumerate(islice(file.opening(), _OPENING_ROWS), start=1):
        data, node = row.data, as_node(row)
        if node and ("parentUuid" in data or "sessionId" in data or (is_in_place and node.message)):
            return node, True
        is_ours = is_ours or data.get("type") in _OPENING_TYPES or data.keys() >= {"type", "sessionId"}
        if count == _FOREIGN_ROWS and not (is_ours or is_in_place):
            break
    return None, is_ours


def _first_queued_at(file: JsonlFile, first: Node) -> float:
    row = next(file.forward(0, first.offset, b'"queue-operation"'), None)
    return as_time(row.data.get("timestamp")) if row else 0.0


def _describe(
    path: Path, session_id: str, first: Node, last: Node, parent_id: str | None, title: str | None
) -> SessionInfo:
    return SessionInfo(
        NAME,
        session_id,
        str(path),
        cwd=as_name(first.data.get("cwd")) or as_name(last.data.get("cwd")),  # later rows follow each `cd`
        parent_id=parent_id,
        title=title,
        headless=last.data.get("entrypoint") in _HEADLESS_ENTRYPOINTS,
        started_at=as_time(first.data.get("timestamp")),
        version=as_name(last.data.get("version")),
    )


def _with_team(info: SessionInfo, path: Path, first: Node) -> SessionInfo:
    """Makes a teammate its lead's subagent, or headless where the lead is not found."""
    if "teamName" not in first.data:
        return info
    from ctx_sidecar.kernels.claude_code.teams import lead_of, teammate_name

    name = teammate_name(first.data)
    if name is None or (lead := lead_of(path, first)) == info.id:
        return info
    return replace(info, parent_id=lead, title=info.title or name, headless=info.headless or lead is None)


def _agent_of(path: Path, first: Node, last: Node) -> str | None:
    if not (_side_row(first.data) and _side_row(last.data)) or path.stem == last.data.get("sessionId"):
        return None
    named = path.stem.removeprefix(_AGENT_PREFIX) if path.stem.startswith(_AGENT_PREFIX) else None
    return named or as_name(last.data.get("agentId"))


def _title(file: JsonlFile) -> str | None:
    rows = [row.data for row in file.backward(None, file.size - _TITLE_BYTES, b'Title"')]
    return next(
        filter(None, (as_name(row.get(key)) for key in ("customTitle", "aiTitle") for row in rows)), None
    )


def _inline_subagent(file: JsonlFile, parent_id: str, wanted_id: str) -> tuple[SessionInfo, Thread]:
    root = Thread(file, _side_row).find(wanted_id.removeprefix(f"{parent_id}."), file.size)
    if root is None:
        raise SidecarError("sessionNotFound", f"{file.path} holds no subagent {wanted_id!r}")
    members = {root.id}  # parallel subagents interleave, so parent links decide
    for row in file.forward(root.end, root.end + _INLINE_SEARCH_BYTES):
        if _side_row(row.data) and as_name(row.data.get("parentUuid")) in members:
            members.add(as_name(row.data.get("uuid")) or root.id)
    thread = Thread(file, lambda data: as_name(data.get("uuid")) in members)
    return _describe(file.path, wanted_id, root, root, parent_id, None), thread


def _side_row(data: Json) -> bool:
    return data.get("isSidechain") is True


def _main_row(data: Json) -> bool:
    """Whether the row is the session's own. A subagent's logged request has its id, but no flag."""
    return not _side_row(data) and ("uuid" in data or not data.get("agentId"))
