"""Recording a home-grown agent's requests, and reading them back, with no server."""

from ctx_sidecar.api.session import Call, Session
from ctx_sidecar.core.answers import Breakdown, Usage
from ctx_sidecar.core.errors import SidecarError

__all__ = ["Breakdown", "Call", "Session", "SidecarError", "Usage"]
