"""From the start of a session's id to the whole of it."""

import re
from itertools import chain

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.text.wording import plural
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sessions.library import Library

_SHORTEST_START = 4
_MOST_NAMED = 5
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def may_be_start(name: str) -> bool:
    return len(name) >= _SHORTEST_START and not _UUID.fullmatch(name)


def whole_id(library: Library, start: str, kernel: str | None) -> str:
    """Unchanged if it is a session's whole id, or the start of none."""
    if _is_known(library, SessionRef(kernel, start)):
        return start
    discovery = library.discovery
    candidates = chain(discovery.transcripts(None, kernel), discovery.journals(), discovery.remembered())
    found = {
        info.id: info
        for info in discovery.sessions(candidates)
        if info.id.startswith(start) and kernel in (None, info.kernel)
    }
    if len(found) < 2:
        return next(iter(found), start)
    named = [f"{info.id} ({info.kernel})" for _, info in sorted(found.items())[:_MOST_NAMED]]
    more = ", ..." if len(found) > len(named) else ""
    message = f"The ids of {plural(len(found), 'session')} start with {start!r}: {', '.join(named)}{more}"
    raise SidecarError("ambiguousSession", message)


def _is_known(library: Library, ref: SessionRef) -> bool:
    try:
        library.read(ref)
    except SidecarError as error:  # the command meets any other fault itself
        return error.kind != "sessionNotFound"
    return True
