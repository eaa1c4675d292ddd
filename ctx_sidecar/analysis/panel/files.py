"""The file that a part came from. Paths are those of the machine that wrote the session."""

import ntpath
import posixpath
import re

from ctx_sidecar.core.prompt.content import Block

_ON_A_DRIVE = re.compile(r"[A-Za-z]:[\\/]")
_LONGEST_PATH = 4096


def path_of(block: Block, workspace: str | None) -> str | None:
    """None unless it is known in full, and is on this machine: merely opening a share logs in to it."""
    if block.purpose == "instructionFile":
        named = block.group
    elif block.subject and block.subject.kind == "file":
        named = block.subject.text
    else:
        return None
    if named.startswith("~") or len(named) > _LONGEST_PATH or not named.isprintable():
        return None
    if _ON_A_DRIVE.match(named) or _ON_A_DRIVE.match(workspace or ""):
        path = ntpath.normpath(ntpath.join(workspace or "", named))
        return path if _ON_A_DRIVE.match(path) and path.isprintable() else None
    path = posixpath.normpath(posixpath.join(workspace or "", named))
    return path if path.startswith("/") and not path.startswith("//") and path.isprintable() else None
