"""What the handler of a method about many sessions is given."""

from contextlib import AbstractContextManager

from ctx_sidecar.core.job import Job
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.session_view import SessionView, open_view


class MachineView:
    def __init__(self, sidecar: Sidecar, job: Job) -> None:
        self.sidecar, self.job = sidecar, job

    def open(self, ref: SessionRef) -> AbstractContextManager[SessionView]:
        return open_view(self.sidecar, Job(checkpoint=self.job.checkpoint), ref, stays_warm=False)
