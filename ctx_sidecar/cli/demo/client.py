"""Just enough of an editor to talk to the real server over stdio."""

import os
import site
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, TypeVar

import msgspec

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, decode_json
from ctx_sidecar.files.data_folder import HOME_VARIABLE
from ctx_sidecar.files.own_program import own_command
from ctx_sidecar.files.user_folders import APPLICATION
from ctx_sidecar.protocol.usage import Usage
from ctx_sidecar.server.framing import framed, read_frames

_Result = TypeVar("_Result")

_ANSWER_SECONDS = 120
_PUSH_SECONDS = 10
# What Python needs in order to start. Everything else stays behind, such as where the user's agents live.
_INHERITED = ("PATH", "SYSTEMROOT", "PYTHON", "LD_LIBRARY_PATH", "DYLD_", "LANG", "LC_", "TMP", "TEMP")


def variables_for(home: Path) -> dict[str, str]:
    """The data folder is where Linux has it by default, so that there HOME alone is enough."""
    data = home / ".local" / "share" / APPLICATION
    return {"HOME": str(home), "USERPROFILE": str(home), HOME_VARIABLE: str(data)}


class Client:
    def __init__(self, requests: IO[bytes], answers: BufferedReader) -> None:
        self._requests, self._serials = requests, count(1)
        self._replies: SimpleQueue[Json | None] = SimpleQueue()
        self._pushes: SimpleQueue[Usage] = SimpleQueue()
        self.reader = threading.Thread(target=self._read, args=(answers,), daemon=True)
        self.reader.start()

    def ask(self, method: str, params: object, result: type[_Result]) -> _Result:
        try:
            self.send(method, params, id=next(self._serials))
            reply = self._replies.get(timeout=_ANSWER_SECONDS)
        except (Empty, OSError):
            reply = None
        if reply is None or "error" in reply:
            cause = reply["error"]["message"] if reply else "it did not answer"
            raise SidecarError("unreadableSession", f"The demo's server failed at {method}: {cause}")
        return msgspec.convert(reply["result"], result)

    def send(self, method: str, params: object, **envelope: int) -> None:
        self._requests.write(framed(method=method, params=params, **envelope))
        self._requests.flush()

    def pushed(self, is_awaited: Callable[[Usage], bool]) -> Usage:
        """The awaited `context/didChange`. Where files cannot be watched, it asks instead."""
        try:
            while not is_awaited(usage := self._pushes.get(timeout=_PUSH_SECONDS)):
                pass
        except Empty:
            return self.ask("context/usage", {}, Usage)
        return usage

    def _read(self, answers: BufferedReader) -> None:
        for body in read_frames(answers):
            message = decode_json(body) if isinstance(body, bytes) else {"error": {"message": "too long"}}
            if message.get("method") == "context/didChange":
                self._pushes.put(msgspec.convert(message["params"]["usage"], Usage))
            elif "method" not in message:
                self._replies.put(message)
        self._replies.put(None)


@contextmanager
def connect(home: Path, workspace: Path) -> Iterator[Client]:
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    # `pip install --user` put us under the real home.
    variables = inherited | variables_for(home) | {"PYTHONUSERBASE": site.getuserbase()}
    command = [*own_command(), "serve"]
    with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and isinstance(server.stdout, BufferedReader)
        client = Client(server.stdin, server.stdout)
        try:
            params = {"processId": os.getpid(), "rootUri": workspace.as_uri(), "capabilities": {}}
            client.ask("initialize", params, dict)
            client.send("initialized", {})
            yield client
        finally:
            server.stdin.close()  # which ends the server
            client.reader.join(_PUSH_SECONDS)
            server.kill()
