"""The child process that counts. It ends when its stdin closes."""

import os
import sys
import threading
from queue import SimpleQueue

import msgspec

from ctx_sidecar.analysis.markdown import render
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import encode_json
from ctx_sidecar.files.reading import reason
from ctx_sidecar.files.writing import replace_file
from ctx_sidecar.protocol.base import Nothing, SessionParams, Wire
from ctx_sidecar.protocol.panel import Panel
from ctx_sidecar.protocol.usage import Next
from ctx_sidecar.queries.method import Method
from ctx_sidecar.queries.slow_methods import SLOW_METHODS
from ctx_sidecar.server.faults import as_refusal, take_stdout
from ctx_sidecar.server.jobs import CANCEL, ESTIMATE, MARKDOWN, Job
from ctx_sidecar.server.params import parse
from ctx_sidecar.sidecar import Sidecar


class _Cancelled(Exception):
    pass


def _estimate(sidecar: Sidecar, params: SessionParams) -> Next | Nothing:
    with sidecar.inspect(params.session) as inspection:
        used = inspection.next_used()
    return Nothing() if used is None else Next(used)


class _Written(Wire, frozen=True):
    path: str


def _markdown(sidecar: Sidecar, params: SessionParams) -> _Written:
    """The panel as a file, for a client that can only open documents."""
    method = SLOW_METHODS["context/panel"]
    panel = method.run(sidecar, msgspec.convert(msgspec.to_builtins(params), method.params))
    assert isinstance(panel, Panel)
    path = sidecar.folder.cache / "breakdown.md"
    try:
        sidecar.folder.prepare(path)
        replace_file(path, render(panel).encode(errors="replace"))
    except OSError as error:
        raise SidecarError("storeFailed", f"Cannot write {path}: {reason(error)}") from None
    return _Written(str(path))


class _Worker:
    def __init__(self) -> None:
        self._methods = SLOW_METHODS | {
            ESTIMATE: Method(SessionParams, _estimate, Next),
            MARKDOWN: Method(SessionParams, _markdown, _Written),
        }
        self._jobs: SimpleQueue[bytes] = SimpleQueue()
        self._cancelled = False
        self._output = take_stdout()
        self._sidecar = Sidecar()
        # The server stores what it serves. From here an older view could land on top of a newer one.
        self._sidecar.library.samples.is_read_only = True
        self._sidecar.on_progress = self._report

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            try:
                self._send(b"result", encode_json(self._do(msgspec.json.decode(self._jobs.get(), type=Job))))
            except _Cancelled:
                self._send(b"cancelled", b"")
            except Exception as fault:
                error = as_refusal(fault)
                self._send(b"error", encode_json([error.kind, str(error), error.details]))

    def _listen(self) -> None:
        for line in sys.stdin.buffer:
            self._cancelled = line == CANCEL
            if line != CANCEL:
                self._jobs.put(line)
        os._exit(0)  # also in the middle of a job: nobody is left to want it

    def _do(self, job: Job) -> object:
        sidecar, method = self._sidecar, self._methods[job.method]
        sidecar.workspace, sidecar.revision, sidecar.settings_file.overrides = (
            job.workspace,
            job.revision,
            job.overrides,
        )
        sidecar.known_doubts = job.doubts
        return method.run(sidecar, parse(job.params, method.params))

    def _report(self, done: int, total: int) -> None:
        if self._cancelled:
            raise _Cancelled
        self._output.write(b"progress %d %d\n" % (done, total))
        self._output.flush()

    def _send(self, outcome: bytes, body: bytes) -> None:
        self._output.write(b"%s %d\n%s" % (outcome, len(body), body))
        self._output.flush()


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(5)  # on a busy machine the editor, and the server's own answers, go first
    _Worker().run()
