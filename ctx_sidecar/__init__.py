"""How full a coding agent's context is, and what fills it.

The names in `__all__` are the public Python API; docs/python.md describes it. Every submodule is private.
"""

from typing import TYPE_CHECKING, Any

from ctx_sidecar._version import __version__

if TYPE_CHECKING:
    from ctx_sidecar.api import Breakdown, Call, Session, SidecarError, Usage, capture

__all__ = ["Breakdown", "Call", "Session", "SidecarError", "Usage", "__version__", "capture"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a short-lived command does not pay for it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ctx_sidecar import api

    return getattr(api, name)
