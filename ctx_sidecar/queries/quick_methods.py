"""The protocol's methods that count nothing and need no connection. The server runs them on its loop."""

from ctx_sidecar.protocol.base import Nothing, SessionRef
from ctx_sidecar.protocol.records import RecordParams
from ctx_sidecar.protocol.sessions import SessionPage, SessionsParams
from ctx_sidecar.protocol.setup import SetupParams, SetupResult
from ctx_sidecar.queries.method import Method
from ctx_sidecar.queries.setup import setup
from ctx_sidecar.sessions.listing import list_sessions
from ctx_sidecar.sidecar import Sidecar


def record(sidecar: Sidecar, params: RecordParams) -> Nothing:
    sidecar.record(params.records)
    return Nothing()


def sessions(sidecar: Sidecar, params: SessionsParams) -> SessionPage:
    folder = sidecar.library.folder_of(SessionRef(cwd=params.cwd), sidecar.workspace) if params.cwd else None
    return list_sessions(sidecar.library, folder, params.limit, params.cursor)


QUICK_METHODS = {
    "context/record": Method(RecordParams, record, Nothing),
    "context/sessions": Method(SessionsParams, sessions, SessionPage),
    "context/setup": Method(SetupParams, setup, SetupResult),
}
