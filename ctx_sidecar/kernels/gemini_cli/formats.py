"""Opening both file formats as JSON Lines: the log, and the single document of older versions."""

import io
import time
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name, encode_json
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.files.reading import open_regular, read_json
from ctx_sidecar.kernels.base import hand_over

_HEADER_BYTES = 4096
_HEADER_KEY = b'"sessionId"'
_HEADER_FIELDS = {"projectHash", "startTime", "kind", "messages"}
_PAUSES_FOR_WRITER = (0.02, 0.08)  # seconds


class _Document(JsonlFile):
    """A document's messages, one to a line."""

    def name_line(self, offset: int) -> str:
        number = self.read(0, offset).count(b"\n") + 1
        return tr("message {number}", number=number)


def open_log(path: Path, problems: Problems) -> tuple[JsonlFile, Json] | None:
    """The rows and the header. None if the file is not Gemini CLI's."""
    if path.suffix != ".json":
        return hand_over(JsonlFile(path, problems), _with_header)
    document = _read_document(path)
    if not _is_header(document):
        return None
    lines = b"".join(encode_json(message) + b"\n" for message in as_dicts(document.get("messages")))
    return _Document(path, problems, io.BytesIO(lines)), document


def _with_header(file: JsonlFile) -> tuple[JsonlFile, Json] | None:
    first = next(file.opening(), None) if _HEADER_KEY in file.read(0, _HEADER_BYTES) else None
    return (file, first.data) if first and _is_header(first.data) else None


def _is_header(data: Json) -> bool:
    """Other kernels name a `sessionId` too, but in rows that have a type."""
    return bool(as_name(data.get("sessionId")) and data.keys() & _HEADER_FIELDS and "type" not in data)


def _read_document(path: Path) -> Json:
    """The file is emptied and written again for each message, so a reader can catch it half done."""
    pauses = list(_PAUSES_FOR_WRITER)
    while True:
        try:
            return as_dict(read_json(path))
        except ValueError:
            with open_regular(path) as file:
                head = file.read(_HEADER_BYTES)
        if not (_HEADER_KEY in head or path.name.startswith("session-")):
            return {}
        if not pauses:
            raise SidecarError("unreadableSession", f"{path} is not whole: it is damaged, or being written")
        time.sleep(pauses.pop(0))
