"""Running the agent, and passing its lines, its signals and its exit status on."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NoReturn

from ctx_sidecar.log import unexpected

_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGBREAK")
# A process that the agent started may hold its output open after it has ended.
_SILENCE_SECONDS = 0.5

# Takes a line, and returns what to pass on in its place.
LineFilter = Callable[[bytes], bytes]


class Outlet:
    """One end of a pipe, to which several threads write whole lines."""

    def __init__(self, descriptor: int) -> None:
        self._file = open(descriptor, "wb")  # noqa: SIM115
        self._lock = threading.Lock()

    def write(self, lines: bytes) -> bool:
        """Returns whether anyone is still listening."""
        with self._lock, suppress(OSError, ValueError):
            self._file.write(lines)
            self._file.flush()
            return True
        return False

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._file.close()


class _Pump(threading.Thread):
    """The end of either side is passed on to the other, as it would be without us."""

    def __init__(self, source: IO[bytes], line_filter: LineFilter, outlet: Outlet) -> None:
        super().__init__(daemon=True)
        self._source, self._filter, self._outlet = source, line_filter, outlet
        self._lines_done, self._is_passing = 0, False
        self.start()

    def run(self) -> None:
        with suppress(OSError), self._source:
            for line in self._source:
                self._is_passing = True
                if not self._outlet.write(self._filtered(line)):
                    break
                self._lines_done, self._is_passing = self._lines_done + 1, False
        self._outlet.close()

    def drain(self) -> None:
        while self.is_alive():
            before = self._lines_done
            self.join(_SILENCE_SECONDS)
            if self._lines_done == before and not self._is_passing:
                return

    def _filtered(self, line: bytes) -> bytes:
        try:
            return self._filter(line)
        except Exception as fault:  # no fault of ours may break the conversation
            unexpected(fault)
            return line


class Relay:
    def __init__(self, command: list[str]) -> None:
        """Raises OSError if the agent cannot be started."""
        self.editor = Outlet(sys.stdout.fileno())
        # On Windows, only `which` finds the .cmd files that npm installs.
        program = shutil.which(command[0]) if os.name == "nt" else None
        words = [program or command[0], *command[1:]]
        self._agent = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for name in _SIGNALS:
            if number := getattr(signal, name, None):
                signal.signal(number, self._pass_on)

    def run(
        self, from_editor: LineFilter, from_agent: LineFilter, before_closing: Callable[[], None]
    ) -> NoReturn:
        assert self._agent.stdin and self._agent.stdout
        to_agent = Outlet(os.dup(self._agent.stdin.fileno()))
        self._agent.stdin.close()
        _Pump(open(sys.stdin.fileno(), "rb"), from_editor, to_agent)  # noqa: SIM115
        answers = _Pump(self._agent.stdout, from_agent, self.editor)
        status = self._agent.wait()
        answers.drain()
        before_closing()
        _end_like(status)

    def _pass_on(self, number: int, _: object) -> None:
        if self._agent.returncode is not None:  # we are only tidying up
            _end_like(self._agent.returncode)
        if os.name != "nt":  # there the console has told the agent too
            self._agent.send_signal(number)


def _end_like(status: int) -> NoReturn:
    """A thread that waits on stdin cannot be joined, so Python is not shut down."""
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to take away
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    # Windows gives a status without a sign, and takes one with a sign.
    os._exit(status - (status >> 31 << 32))
