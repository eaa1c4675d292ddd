"""`context/sessions`."""

from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.protocol.sessions import SessionPage, SessionsParams
from ctx_sidecar.sessions.listing import list_sessions
from ctx_sidecar.sidecar import Sidecar


def answer(sidecar: Sidecar, params: SessionsParams) -> SessionPage:
    folder = sidecar.library.folder_of(SessionRef(cwd=params.cwd), sidecar.workspace) if params.cwd else None
    return list_sessions(sidecar.library, folder, params.limit, params.cursor)
