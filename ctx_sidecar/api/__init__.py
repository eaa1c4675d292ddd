"""Recording a home-grown agent's requests, and reading them back, with no server."""

from ctx_sidecar.api.session import Call, Session, capture
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.protocol.breakdown import Breakdown
from ctx_sidecar.protocol.usage import Usage

__all__ = ["Breakdown", "Call", "Session", "SidecarError", "Usage", "capture"]
