"""What a protocol method is made of."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ctx_sidecar.protocol.base import Wire

if TYPE_CHECKING:
    from ctx_sidecar.sidecar import Sidecar


class Method(NamedTuple):
    params: type[Wire]
    run: Callable[["Sidecar", Any], Wire]
    result: type[Wire]
