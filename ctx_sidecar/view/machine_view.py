"""What the handler of a method about many sessions is given."""

from functools import partial

from ctx_sidecar.core.job import Job
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.digests import Digests
from ctx_sidecar.view.session_view import open_in_passing


class MachineView:
    def __init__(self, sidecar: Sidecar, job: Job) -> None:
        self.sidecar, self.job, self.discovery = sidecar, job, sidecar.machine_index.discovery

    def folder(self, cwd: str | None) -> str | None:
        """The absolute form of a method's `cwd`. None stands for the whole machine."""
        return self.sidecar.library.folder_of(SessionRef(cwd=cwd), self.sidecar.workspace) if cwd else None

    def digests(self) -> Digests:
        store = self.sidecar.machine_index.digests_on_disk
        return Digests(self.sidecar, store, partial(open_in_passing, self.sidecar, self.job))

    def report_progress(self, done: int, total: int) -> None:
        self.job.checkpoint()
        if self.job.on_progress:
            self.job.on_progress(done, total)
