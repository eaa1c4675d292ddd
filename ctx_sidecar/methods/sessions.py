"""`context/sessions`."""

from msgspec import UNSET

from ctx_sidecar.protocol.sessions import SessionPage, SessionsParams
from ctx_sidecar.sessions.listing import page_of
from ctx_sidecar.view.machine_view import MachineView
from ctx_sidecar.view.session_rows import SessionRows


def answer(view: MachineView, params: SessionsParams) -> SessionPage:
    return of_kernel(view, params, None)


def of_kernel(view: MachineView, params: SessionsParams, kernel: str | None) -> SessionPage:
    """The same for one kernel's sessions, which only the command line asks for."""
    folder, rows = view.folder(params.cwd), SessionRows(view.sidecar)
    page, cursor = page_of(view.discovery, folder, params.limit, params.cursor, view.job.checkpoint, kernel)
    summaries = []
    for listed in page:
        view.job.checkpoint()
        summaries.append(rows.of_listed(listed))
    return SessionPage(summaries, cursor or UNSET)
