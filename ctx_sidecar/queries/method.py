"""What a protocol method is made of."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ctx_sidecar.core.answers import Expect, SessionRef, Wire

if TYPE_CHECKING:
    from ctx_sidecar.queries.sidecar import Sidecar


class SessionParams(Wire, frozen=True, kw_only=True):
    """The server resolves `session` before it hands a method with these params to its child process."""

    session: SessionRef | None = None
    expect: Expect | None = None


class Method(NamedTuple):
    params: type[Wire]
    run: Callable[["Sidecar", Any], Wire]
    result: type[Wire]
