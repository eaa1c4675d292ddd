"""Drives a child process that speaks one JSON value a line, and waits for what it causes."""

import json
import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from tests.support.client import PATIENCE


def eventually(look, holds=bool):
    """Call `look` until what it returns satisfies `holds`, and return that."""
    deadline = time.monotonic() + PATIENCE
    while not holds(seen := look()):
        assert time.monotonic() < deadline, f"the condition never held; last seen: {seen}"
        time.sleep(0.05)
    return seen


class JsonChild:
    """The child's stderr goes to `log`, and so does any line of stdout that is no JSON."""

    def __init__(self, command, *, env: dict[str, str], cwd: Path, log: Path):
        self.log = log
        self.messages = []  # all that it has said
        self._unclaimed = []
        self._ended = False
        self._arrival = threading.Condition()
        with log.open("ab") as stderr:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env=env,
                cwd=cwd,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def wait_for(self, matches):
        """The oldest message that matches and has not been returned before."""

        def find():
            return next((message for message in self._unclaimed if matches(message)), None)

        with self._arrival:
            self._arrival.wait_for(lambda: find() is not None or self._ended, PATIENCE)
            message = find()
            assert message is not None, (
                f"the child {'ended' if self._ended else 'fell silent'} after "
                f"{str(self.messages[-3:])[-2000:]}\n{self.log.read_text(errors='replace')[-2000:]}"
            )
            self._unclaimed.remove(message)
            return message

    def finish(self) -> int:
        """Close its stdin, let it end by itself, and return its exit status."""
        self.process.stdin.close()
        return self.process.wait(PATIENCE)

    def kill(self):
        """End it, and whatever it has started in its process group."""
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        with suppress(BrokenPipeError):
            self.process.stdin.close()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                try:
                    message = json.loads(line)
                except ValueError:
                    with self.log.open("ab") as log:
                        log.write(line)
                    continue
                with self._arrival:
                    self.messages.append(message)
                    self._unclaimed.append(message)
                    self._arrival.notify_all()
        with self._arrival:
            self._ended = True
            self._arrival.notify_all()
