"""`watch` in a terminal: it takes the whole screen, and leaves it as it was."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress

from rich.text import Text

from ctx_sidecar.cli.screen import TextConsole
from ctx_sidecar.cli.watch.frame import frame
from ctx_sidecar.cli.watch.scene import Scene
from ctx_sidecar.cli.writing import writing

# The alternate screen, with no cursor. Wrapping is off, since terminals differ on the width of some emoji.
_ENTER, _LEAVE = "\x1b[?1049h\x1b[?25l\x1b[?7l", "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l"
_CLEAR_ROW = "\x1b[{};1H\x1b[2K"
_SIZE_CHECK_SECONDS = 0.5


class Pane:
    def __init__(self, console: TextConsole, on_quit: Callable[[], None]) -> None:
        self._console, self._on_quit, self._loop = console, on_quit, asyncio.get_running_loop()
        self._undo = ExitStack()
        self._scene: Scene | None = None
        self._rows: list[Text] = []
        self._size = _size()

    def open(self) -> None:
        self._take_screen()
        if sys.platform == "win32":
            self._check_size()
        else:
            self._loop.add_signal_handler(signal.SIGWINCH, self._redraw)
            self._loop.add_signal_handler(signal.SIGTSTP, self._suspend)

    def close(self) -> None:
        with suppress(OSError):  # the terminal may be gone
            self._undo.close()

    def show(self, scene: Scene) -> None:
        """Only the rows that have changed are written."""
        self._scene, (width, height) = scene, self._size
        lines = frame(scene, width, height)
        before, self._rows = self._rows, lines + [Text()] * (height - len(lines))
        with self._console.capture() as changes:
            for number, row in enumerate(self._rows, start=1):
                if before[number - 1 : number] != [row]:
                    self._console.out(_CLEAR_ROW.format(number), end="")
                    self._console.print_line(row, end="")
        with writing():
            _write(changes.get())

    def _redraw(self) -> None:
        self._rows, self._size = [], _size()
        if self._scene:
            self.show(self._scene)

    def _check_size(self) -> None:
        """Windows sends no signal."""
        if _size() != self._size:
            self._redraw()
        self._loop.call_later(_SIZE_CHECK_SECONDS, self._check_size)

    def _take_screen(self) -> None:
        self._undo.callback(_write, _LEAVE)
        _write(_ENTER)
        if sys.platform != "win32" and _is_in_foreground():
            import termios
            import tty

            # Keys would be echoed over the view, and then reach the shell.
            self._undo.enter_context(suppress(termios.error))
            self._undo.callback(termios.tcsetattr, 0, termios.TCSAFLUSH, termios.tcgetattr(0))
            tty.setcbreak(0)
            self._loop.add_reader(0, self._on_keys)
            self._undo.callback(self._loop.remove_reader, 0)

    def _on_keys(self) -> None:
        with writing():
            keys = os.read(0, 1024)
        if keys in (b"", b"q"):
            self._on_quit()

    def _suspend(self) -> None:
        """Ctrl-Z gives the shell its screen back until `fg`."""
        assert sys.platform != "win32"
        self.close()
        self._loop.remove_signal_handler(signal.SIGTSTP)
        os.kill(os.getpid(), signal.SIGTSTP)
        self.open()
        self._redraw()


def _is_in_foreground() -> bool:
    """Whether the keyboard is ours. A process in the background would be stopped for touching it."""
    assert sys.platform != "win32"
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


def _size() -> tuple[int, int]:
    """Not from COLUMNS and LINES, which do not follow a resize. A terminal that does not know says 0."""
    try:
        columns, rows = os.get_terminal_size(sys.stdout.fileno())
    except OSError:
        columns = rows = 0
    return columns or 80, rows or 24


def _write(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()
