"""The child process, which runs the methods that count. It ends when its stdin closes."""

import os
import sys
import threading
from functools import lru_cache, partial
from queue import SimpleQueue

import msgspec

from ctx_sidecar.core.job import Job
from ctx_sidecar.core.json_values import Json, decode_json, encode_json
from ctx_sidecar.log import log_to_stderr
from ctx_sidecar.methods import handler_of, signature_of
from ctx_sidecar.server.child_protocol import CANCEL, PROGRESS, ChildParams, result_opening
from ctx_sidecar.server.framing import frame, framed, read_frames, take_stdout
from ctx_sidecar.server.rpc import CANCELLED, as_rpc_error, parse
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.dispatch import ask


class _Cancelled(Exception):
    pass


class _Worker:
    def __init__(self) -> None:
        self._requests: SimpleQueue[Json] = SimpleQueue()
        self._cancelled_id: int | None = None
        self._output = take_stdout()

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            request = self._requests.get()
            try:
                self._send(
                    frame(result_opening(request["id"]) + encode_json(self._result_of(request)) + b"}")
                )
            except _Cancelled:
                self._send(framed(id=request["id"], error=CANCELLED))
            except Exception as fault:
                self._send(framed(id=request["id"], error=as_rpc_error(fault)))

    def _listen(self) -> None:
        with open(sys.stdin.fileno(), "rb") as stream:
            for body in read_frames(stream, longest=sys.maxsize):
                assert isinstance(body, bytes)
                message = decode_json(body)
                if message["method"] == CANCEL:
                    self._cancelled_id = message["params"]["id"]
                else:
                    self._requests.put(message)
        os._exit(0)  # also in the middle of a job: nobody is left to want it

    def _result_of(self, request: Json) -> object:
        method, given = request["method"], msgspec.convert(request["params"], ChildParams)
        job = Job(given.revision, given.doubts, partial(self._report, request["id"]))
        sidecar = _sidecar_for(given.workspace, encode_json(given.overrides))
        return ask(sidecar, handler_of(method), parse(given.params, signature_of(method)[0]), job)

    def _report(self, request_id: int, done: int, total: int) -> None:
        if self._cancelled_id == request_id:
            raise _Cancelled
        self._send(framed(method=PROGRESS, params={"token": request_id, "value": [done, total]}))

    def _send(self, data: bytes) -> None:
        self._output.write(data)
        self._output.flush()


@lru_cache(maxsize=1)
def _sidecar_for(workspace: str | None, overrides: bytes) -> Sidecar:
    """Jobs share one, and with it its caches, for as long as the editor's settings stay the same."""
    return Sidecar(workspace, overrides=decode_json(overrides))


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(5)  # on a busy machine the editor, and the server's own answers, go first
    log_to_stderr()
    _Worker().run()
