"""The protocol's methods that count nothing and need no connection. The server runs them on its loop."""

from typing import Annotated

from msgspec import Meta

from ctx_sidecar.core.answers import SessionPage, SessionRef, Wire
from ctx_sidecar.core.records import Record
from ctx_sidecar.queries.method import Method
from ctx_sidecar.queries.setup import SetupParams, SetupResult, setup
from ctx_sidecar.queries.sidecar import Sidecar
from ctx_sidecar.sessions.listing import list_sessions


class Nothing(Wire, frozen=True):
    pass


class RecordParams(Wire, frozen=True):
    records: list[Record]


class SessionsParams(Wire, frozen=True):
    cwd: str | None = None
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 50
    cursor: str | None = None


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
