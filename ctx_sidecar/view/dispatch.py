"""Running a handler on a view. The child, the command line and the Python API all come through here."""

from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from ctx_sidecar.core.job import Job
from ctx_sidecar.protocol.base import Answer, SessionParams, SessionRef, Wire
from ctx_sidecar.protocol.usage import Usage
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.session_view import SessionView, open_view

_Params = TypeVar("_Params", bound=SessionParams)
_Result = TypeVar("_Result", bound=Wire)


def ask(
    sidecar: Sidecar,
    handler: Callable[[SessionView, _Params], _Result],
    params: _Params,
    job: Job | None = None,
) -> _Result:
    """Opens the session that the params name, runs the handler, and gives its result the header."""
    with open_view(sidecar, job or Job(), params.session, params.expect) as view:
        result = handler(view, params)
        # The header comes last, because the handler's reading may have added to the problems.
        return replace(result, **view.header()) if isinstance(result, Answer) else result


def usage_with_next(sidecar: Sidecar, ref: SessionRef | None) -> Usage:
    """Serves usage where there is no server to count `next` in the background. Its sample is stored."""
    with open_view(sidecar, Job(), ref) as view:
        if view.session:
            sidecar.library.store_sample(view.session)
        return view.usage()
