"""The child process, which runs the methods that count or read much. It ends when its stdin closes.

It has one thread for work. A long job calls its checkpoint often, and a more urgent one is run from there.
So jobs share the tokenizer and the caches without locks, and a second process's memory is saved.
"""

import gc
import os
import sys
import threading
from functools import lru_cache
from queue import SimpleQueue
from typing import NamedTuple

import msgspec

from ctx_sidecar.core.job import Job
from ctx_sidecar.core.json_values import as_dict, decode_json, encode_json
from ctx_sidecar.log import log_to_stderr
from ctx_sidecar.methods import handler_of, rank_of, signature_of
from ctx_sidecar.protocol.base import SessionParams
from ctx_sidecar.server.child_protocol import CANCEL, PROGRESS, ChildParams
from ctx_sidecar.server.framing import framed, read_frames, take_stdout
from ctx_sidecar.server.rpc import CANCELLED, as_rpc_error, parse
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.dispatch import ask
from ctx_sidecar.view.machine_view import MachineView

_MOST_AT_ONCE = 4
# A job makes many small objects and few cycles. Python's default would spend a fifth of it collecting.
_ALLOCATIONS_PER_COLLECTION = 100_000


class _Cancelled(Exception):
    pass


class _Request(NamedTuple):
    rank: int
    id: int
    method: str
    given: ChildParams

    def may_interrupt(self, running: "_Request") -> bool:
        """A job of the same rank does only if it is about another session, whose work it would not repeat."""
        is_about_another = as_dict(self.given.params).get("session") != as_dict(running.given.params).get(
            "session"
        )
        return self.rank < running.rank or (self.rank == running.rank and is_about_another)


class _Worker:
    def __init__(self) -> None:
        self._arrived: SimpleQueue[_Request] = SimpleQueue()
        self._waiting: list[_Request] = []
        self._running: list[_Request] = []  # each has interrupted the one before it
        self._cancelled: set[int] = set()
        self._output = take_stdout()

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            if not self._waiting:
                self._waiting.append(self._arrived.get())
            self._answer_those_due()
            # A finished job's readers lie in cycles, with their buffers. Only young objects are gone over.
            gc.collect(1)

    def _listen(self) -> None:
        with open(sys.stdin.fileno(), "rb") as stream:
            for body in read_frames(stream, longest=sys.maxsize):
                assert isinstance(body, bytes)
                message = decode_json(body)
                if (method := message["method"]) == CANCEL:
                    self._cancelled.add(message["params"]["id"])
                else:
                    given = msgspec.convert(message["params"], ChildParams)
                    self._arrived.put(_Request(rank_of(method), message["id"], method, given))
        os._exit(0)  # also in the middle of a job: nobody is left to want it

    def _answer_those_due(self) -> None:
        while True:
            while not self._arrived.empty():
                self._waiting.append(self._arrived.get())
            request = min(filter(self._is_due, self._waiting), default=None)
            if request is None:
                return
            self._waiting.remove(request)
            self._answer(request)

    def _is_due(self, request: _Request) -> bool:
        if not self._running or request.id in self._cancelled:
            return True
        return len(self._running) < _MOST_AT_ONCE and request.may_interrupt(self._running[-1])

    def _answer(self, request: _Request) -> None:
        self._running.append(request)
        try:
            self._send(framed(id=request.id, result=self._result_of(request)))
        except _Cancelled:
            self._send(framed(id=request.id, error=CANCELLED))
        except Exception as fault:
            self._send(framed(id=request.id, error=as_rpc_error(fault)))
        self._running.pop()
        self._cancelled.discard(request.id)

    def _result_of(self, request: _Request) -> object:
        if request.id in self._cancelled:
            raise _Cancelled
        given, handler = request.given, handler_of(request.method)
        job = Job(given.revision, given.doubts, self._report, self._checkpoint)
        sidecar = _sidecar_for(given.workspace, encode_json(given.overrides), given.locale)
        params = parse(given.params, signature_of(request.method)[0])
        if isinstance(params, SessionParams):
            return ask(sidecar, handler, params, job)
        return handler(MachineView(sidecar, job), params)

    def _checkpoint(self) -> None:
        self._answer_those_due()
        if self._running[-1].id in self._cancelled:
            raise _Cancelled

    def _report(self, done: int, total: int) -> None:
        self._checkpoint()
        self._send(framed(method=PROGRESS, params={"token": self._running[-1].id, "value": [done, total]}))

    def _send(self, data: bytes) -> None:
        try:
            self._output.write(data)
            self._output.flush()
        except OSError:  # the parent has gone, and the end of the input has yet to be read
            os._exit(0)


@lru_cache(maxsize=1)
def _sidecar_for(workspace: str | None, overrides: bytes, locale: str | None) -> Sidecar:
    """Jobs share one, and with it its caches, for as long as the editor's settings stay the same."""
    sidecar = Sidecar(workspace, overrides=decode_json(overrides))
    if locale:
        sidecar.settings_file.choose_words(locale)
    return sidecar


def work() -> None:
    if sys.platform != "win32":
        os.nice(5)  # on a busy machine the editor, and the server's own answers, go first
    sys.setswitchinterval(0.001)  # so that a request is heard at once while a job runs
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    log_to_stderr()
    _Worker().run()
