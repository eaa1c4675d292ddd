"""A bare LSP client for the real server. It shares no code with the server's decoder."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "ctx_sidecar"]
PATIENCE = 60  # seconds; only a hang should ever reach it


def clean_environment(home: Path, **extra: str) -> dict[str, str]:
    """An environment in which no real agent's files are in reach."""
    home.mkdir(parents=True, exist_ok=True)
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    folders = {"HOME": str(home), "USERPROFILE": str(home), "CTX_SIDECAR_HOME": str(home / "sidecar")}
    return {**kept, **folders, "LANG": "C.UTF-8", **extra}


def run_cli(home: Path, *arguments, cwd=None, stdin=None, **extra: str) -> subprocess.CompletedProcess:
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=clean_environment(home, **extra),
        cwd=cwd or home,
        input=stdin or "",
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
        check=False,
    )


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]
        self.data = error.get("data") or {}
        self.kind = self.data.get("kind")


class Client:
    def __init__(
        self, home: Path, workspace=None, *, settings=None, initialize=None, command=COMMAND, **extra
    ):
        environment = clean_environment(home, **extra)
        self.log = home / "server.log"
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, "serve"], env=environment, cwd=home, stdin=-1, stdout=-1, stderr=log
            )
        self.replies, self.changes, self.notices = queue.Queue(), queue.Queue(), queue.Queue()
        self._serial = 0
        self._writing = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()
        params = {
            "processId": os.getpid(),
            "rootUri": (workspace or home).as_uri(),
            "capabilities": {},
            "initializationOptions": settings,
        }
        if initialize is not False:
            self.initialized = self.ask("initialize", params | (initialize or {}))
            self.notify("initialized", {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()

    def write(self, data: bytes):
        with self._writing:
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def notify(self, method, params):
        self.send({"method": method, "params": params})

    def start(self, method, params=None):
        """Send a request without waiting, and return its id."""
        self._serial += 1
        self.send({"id": self._serial, "method": method} | ({} if params is None else {"params": params}))
        return self._serial

    def result(self, request_id):
        others = []
        try:
            while (reply := self.replies.get(timeout=PATIENCE)) and reply["id"] != request_id:
                others.append(reply)
        finally:
            for other in others:
                self.replies.put(other)
        assert reply, f"the server ended:\n{self.log.read_text()}"
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["result"]

    def ask(self, method, params=None):
        return self.result(self.start(method, params))

    def usage(self, session=None, **params):
        return self.ask("context/usage", {"session": session, **params})

    def breakdown(self, session=None, **params):
        return self.ask("context/breakdown", {"session": session, **params})

    def record(self, *records):
        return self.ask("context/record", {"records": list(records)})

    def change(self, reason, until=lambda usage: True):
        """The next context/didChange that gives this reason."""
        deadline = time.monotonic() + PATIENCE
        while True:
            notice = self.changes.get(timeout=max(0, deadline - time.monotonic()))
            if reason in notice["reasons"] and until(notice["usage"]):
                return notice

    def notice(self, method):
        """The params of the server's next message of this other kind."""
        while (message := self.notices.get(timeout=PATIENCE))["method"] != method:
            pass
        return message["params"]

    def _read(self):
        with self.process.stdout as stream:
            while header := stream.readline():
                while stream.readline().strip():
                    pass
                message = json.loads(stream.read(int(header.split(b":")[1])))
                if "method" not in message:
                    self.replies.put(message)
                elif message["method"] == "context/didChange":
                    self.changes.put(message["params"])
                else:
                    self.notices.put(message)
                    if "id" in message:
                        self.send({"id": message["id"], "result": None})
        self.replies.put(None)
