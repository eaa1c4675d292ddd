"""Runs a full-screen program in a tmux of its own, and reads what a user would see."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.client import PATIENCE, clean_environment


def line_with(screen: str, text: str) -> str:
    return next(line for line in screen.splitlines() if text in line)


class Terminal:
    def __init__(self, tmux: Path, command, home: Path, cwd: Path, *, columns=120, rows=60, **variables):
        # A socket's path may be only about 100 bytes long, which pytest's folders exceed.
        self._folder = tempfile.mkdtemp(dir="/tmp")
        self._tmux = [tmux, "-u", "-S", f"{self._folder}/tmux", "-f", "/dev/null"]
        self._environment = clean_environment(home, PATH=f"{home}/bin:/usr/bin:/bin", **variables)
        self._run(
            *("set", "-g", "default-terminal", "screen-256color", ";"),
            *("set", "-g", "remain-on-exit", "on", ";"),
            *("set", "-g", "status", "off", ";"),
            *("new-session", "-d", "-x", columns, "-y", rows, "-c", cwd, *command),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._run("kill-server")
        shutil.rmtree(self._folder)

    def press(self, *keys):
        """Keys by tmux's names: "q", "Enter", "M-x"."""
        self._run("send-keys", *keys)

    def enter(self, text):
        """Type a line."""
        self._run("send-keys", "-l", "--", text)
        self.press("Enter")

    def click(self, column, row):
        spot = f"\x1b[<0;{column + 1};{row + 1}"
        self.press(f"{spot}M{spot}m")

    def process_id(self) -> int:
        return int(self._run("display", "-p", "#{pane_pid}"))

    def has_ended(self) -> bool:
        return self._run("display", "-p", "#{pane_dead}").strip() == "1"

    def resize(self, columns, rows):
        self._run("resize-window", "-x", columns, "-y", rows)

    def screen(self, *, colours=False) -> str:
        return self._run("capture-pane", "-p", *(["-e"] if colours else []))

    def cursor_line(self) -> str:
        row, *lines = self._run("display", "-p", "#{cursor_y}", ";", "capture-pane", "-p").splitlines()
        return lines[int(row)]

    def until(self, holds, wanted="") -> str:
        """Wait for a screen of which `holds` is true, and return it."""
        deadline = time.monotonic() + PATIENCE
        while not holds(screen := self.screen()):
            assert time.monotonic() < deadline, f"the screen never showed {wanted}:\n{screen}"
            time.sleep(0.05)
        return screen

    def shows(self, *texts, without=()) -> str:
        def holds(screen):
            return all(text in screen for text in texts) and not any(text in screen for text in without)

        return self.until(holds, f"{texts} without {without}")

    def has_cursor_on(self, text):
        self.until(lambda _: text in self.cursor_line(), f"the cursor on {text!r}")

    def _run(self, *arguments) -> str:
        command = [str(word) for word in (*self._tmux, *arguments)]
        return subprocess.check_output(command, env=self._environment, encoding="utf-8", timeout=PATIENCE)
