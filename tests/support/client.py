"""A bare LSP client for the real server. It shares no code with the server's decoder."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

COMMAND = [sys.executable, "-m", "ctx_sidecar"]
PATIENCE = 60  # seconds; only a hang should ever reach it

# For `Client.let_pass`. A turn is several rows, and whether the server looks between them is up to timing.
MID_TURN = ("newTurn", "request", "activity", "display")
ANY_PUSH, ANY_REPLY = "context/didChange", "reply"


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
    """A message that a test has neither read nor let pass fails it, at the end of `with` at the latest."""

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
        # It follows any change, whenever the count is done, so only a test that waits for it can read it.
        self._passing = {"estimate"}
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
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

    def __exit__(self, failure, *_):
        self.close()
        if failure is None:
            self._reader.join(PATIENCE)  # it ends once it has queued all that the server wrote
            unread = self._unread()
            assert not unread, f"the test did not read {unread}"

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

    def let_pass(self, *kinds):
        """From now on these may stay unread: reasons of pushes, methods of notices, ANY_PUSH, ANY_REPLY."""
        self._passing.update(kinds)

    def change(self, reason=None, until=lambda usage: True):
        """The next context/didChange that gives this reason, and whose usage satisfies `until`.

        Any push before it must give that reason too, or be let pass. With no reason, it is the next push
        that is not let pass.
        """
        deadline = time.monotonic() + PATIENCE
        while True:
            push = self.changes.get(timeout=max(0, deadline - time.monotonic()))
            if reason in push["reasons"] or (reason is None and not self._passes(push)):
                if until(push["usage"]):
                    return push
            else:
                assert self._passes(push), f"{push['reasons']} was pushed before {reason}"

    def push_of(self, used):
        """The next push whose sample has this size, whatever its reasons."""
        deadline = time.monotonic() + PATIENCE
        while True:
            push = self.changes.get(timeout=max(0, deadline - time.monotonic()))
            if (push["usage"]["sample"] or {}).get("used") == used:
                return push

    def notice(self, method):
        """The params of the next message of this other kind. Any before it must be let pass."""
        while (message := self.notices.get(timeout=PATIENCE))["method"] != method:
            assert message["method"] in self._passing, f"{message} came before {method}"
        return message["params"]

    def _passes(self, push):
        return ANY_PUSH in self._passing or self._passing.issuperset(push["reasons"])

    def _unread(self):
        replies = [reply for reply in self.replies.queue if reply and ANY_REPLY not in self._passing]
        pushes = [push["reasons"] for push in self.changes.queue if not self._passes(push)]
        notices = [notice for notice in self.notices.queue if notice["method"] not in self._passing]
        return replies + pushes + notices

    def _read(self):
        with self.process.stdout as stream:
            while header := stream.readline():
                while stream.readline().strip():
                    pass
                length = int(header.split(b":")[1]) if header.endswith(b"\n") else 1
                if len(body := stream.read(length)) < length:
                    break  # the server was killed while it wrote
                message = json.loads(body)
                if "method" not in message:
                    self.replies.put(message)
                elif message["method"] == "context/didChange":
                    self.changes.put(message["params"])
                else:
                    self.notices.put(message)
                    if "id" in message:
                        with suppress(OSError, ValueError):  # the server has been closed meanwhile
                            self.send({"id": message["id"], "result": None})
        self.replies.put(None)
