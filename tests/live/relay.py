"""Stands between an editor and the real server, to see what the editor sends and to delay answers.

Run as a program, it is the editor's server. The test steers it through files in a folder.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.client import parse_headers
from pathlib import Path


class Relay:
    def __init__(self, folder: Path):
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def install(self, path: Path):
        """Write the program that an editor starts."""
        path.parent.mkdir(parents=True, exist_ok=True)
        command = shlex.join([sys.executable, "-I", __file__, str(self.folder)])
        path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        path.chmod(0o755)

    def sent(self, method) -> list:
        """The params of each such message from the editor."""
        log = self.folder / "sent"
        messages = map(json.loads, log.read_bytes().split(b"\n")[:-1] if log.exists() else [])
        return [message.get("params") for message in messages if message.get("method") == method]

    def hold(self, marker: str):
        """Keep back the server's next message that contains `marker`."""
        (self.folder / "order").write_text(marker)
        (self.folder / "order").rename(self.folder / "wanted")

    def is_holding(self) -> bool:
        return (self.folder / "holding").exists()

    def release(self):
        (self.folder / "holding").rename(self.folder / "released")

    def has_delivered(self) -> bool:
        return not self.is_holding() and not (self.folder / "released").exists()

    def lose_pushes(self):
        (self.folder / "deaf").touch()

    def server_id(self) -> int:
        return int((self.folder / "pid").read_text())

    @contextmanager
    def paused(self):
        server = self.server_id()
        os.kill(server, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(server, signal.SIGCONT)

    def crash(self):
        os.kill(self.server_id(), signal.SIGKILL)


def _messages(stream):
    while length := parse_headers(stream)["Content-Length"]:
        yield stream.read(int(length))


def _write(stream, body: bytes):
    stream.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    stream.flush()


def _serve(folder: Path, arguments):
    server = subprocess.Popen([sys.executable, "-m", "ctx_sidecar", *arguments], stdin=-1, stdout=-1)
    (folder / "pid").write_text(str(server.pid))
    wanted, holding = folder / "wanted", folder / "holding"

    def pass_on_input():
        with server.stdin, (folder / "sent").open("ab", buffering=0) as log:
            for body in _messages(sys.stdin.buffer):
                log.write(body + b"\n")
                _write(server.stdin, body)

    def deliver_late(body):
        while holding.exists():
            time.sleep(0.02)
        _write(sys.stdout.buffer, body)
        (folder / "released").unlink()

    threading.Thread(target=pass_on_input, daemon=True).start()
    for body in _messages(server.stdout):
        if wanted.exists() and wanted.read_bytes() in body:
            wanted.rename(holding)
            threading.Thread(target=deliver_late, args=[body], daemon=True).start()
        elif not (b"context/didChange" in body and (folder / "deaf").exists()):
            _write(sys.stdout.buffer, body)
    os._exit(server.wait())  # a thread is still reading stdin


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), sys.argv[2:])
