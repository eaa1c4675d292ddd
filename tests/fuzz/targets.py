"""The readers that take input from outside, each as a function of bytes that may only refuse.

Whatever else one raises is a bug.
"""

import io
import json
import shutil
from contextlib import suppress
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import decode_json
from ctx_sidecar.server.framing import read_frames
from tests.support.direct import Direct

_QUESTIONS = [
    ("context/breakdown", {"includeText": True}),
    ("context/panel", {"filter": "tide"}),
    ("context/timeline", {}),
    ("context/diff", {}),
]


class Targets:
    def __init__(self, home: Path):
        self._home = home

    def transcript(self, data: bytes):
        direct, path = self._fresh(), self._home / "session.jsonl"
        path.write_bytes(data)
        self._ask_everything(direct, {"path": str(path)})

    def records(self, data: bytes):
        """One record a line: through `context/record`, and then as a hook would have written them."""
        session = {"kernel": "omp", "id": "m1"}
        direct = self._fresh()
        for line in data.splitlines():
            with suppress(SidecarError):
                direct.record(_decoded(line))
        self._ask_everything(direct, session)
        journal = direct.sidecar.folder.records_of("omp", "m1")
        direct.sidecar.folder.prepare(journal)
        journal.write_bytes(data)
        self._ask_everything(Direct(self._home), session)

    def frames(self, data: bytes):
        """Both as a stream of frames, and with each line as the body of one."""
        from pygls.lsp.server import LanguageServer

        from ctx_sidecar.server.connection import SidecarProtocol

        if not hasattr(self, "_server"):
            self._server = LanguageServer("fuzz", "0", protocol_cls=SidecarProtocol)
        protocol, output = self._server.protocol, io.BytesIO()
        protocol.set_writer(output)
        for body in [*read_frames(io.BufferedReader(io.BytesIO(data))), *data.splitlines()]:
            if not (isinstance(body, bytes) and b"exit" in body):
                protocol._shutdown = protocol.is_shut_down = False
                protocol.receive(body)
        for answer in read_frames(io.BufferedReader(io.BytesIO(output.getvalue()))):
            assert json.loads(answer)["jsonrpc"] == "2.0"

    def _fresh(self):
        for name in ("journal", "samples"):
            shutil.rmtree(self._home / "sidecar" / name, ignore_errors=True)
        return Direct(self._home)

    def _ask_everything(self, direct, session):
        with suppress(SidecarError):
            usage = direct.usage_with_next(session)
            assert usage["sample"] is None or usage["sample"]["used"] > 0
            for method, params in _QUESTIONS:
                answer = direct.ask(method, {"session": session, **params})
                if "parts" in answer:
                    assert sum(part["tokens"] or 0 for part in answer["parts"]) == answer["counted"]


def _decoded(line):
    try:
        return decode_json(line)
    except ValueError:
        return None
