"""Both file formats as one thing: a header, and changes that can be read in either direction."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.files.reading import open_regular, read_json
from ctx_sidecar.kernels.gemini_cli.rows import Change, read_row, unknown_type
from ctx_sidecar.kernels.unread import may_hold_turn, unknown_row, unread_lines
from ctx_sidecar.protocol.base import Problem

_HEADER_BYTES = 4096
_HEADER_KEY = b'"sessionId"'
_HEADER_FIELDS = {"projectHash", "startTime", "kind", "messages"}
# Gemini CLI writes a session's summary when the next session starts, so it is among the last rows.
_TITLE_BYTES = 16 << 10
_PAUSES_FOR_WRITER = (0.02, 0.08)  # seconds


class Log(ABC):
    """`containing` is a hint that lets a log pass over the changes that lack those bytes."""

    path: Path
    header: Json

    @abstractmethod
    def title(self) -> str | None: ...

    @abstractmethod
    def forward(self, start: int = 0, end: int | None = None) -> Iterator[Change]: ...

    @abstractmethod
    def backward(
        self, end: int | None = None, start: int = 0, containing: bytes = b""
    ) -> Iterator[Change]: ...

    @abstractmethod
    def unread(self, start: int) -> Iterator[Problem]: ...

    @abstractmethod
    def close(self) -> None: ...


class _Lines(Log):
    def __init__(self, file: JsonlFile, header: Json) -> None:
        self.path, self.header, self._file = file.path, header, file

    def title(self) -> str | None:
        rows = self._file.backward(start=self._file.size - _TITLE_BYTES, containing=b'"summary"')
        settings = [*(as_dict(row.data.get("$set")) for row in rows), self.header]
        return next(filter(None, (as_name(fields.get("summary")) for fields in settings)), None)

    def forward(self, start: int = 0, end: int | None = None) -> Iterator[Change]:
        return filter(None, map(read_row, self._file.forward(start, end)))

    def backward(self, end: int | None = None, start: int = 0, containing: bytes = b"") -> Iterator[Change]:
        return filter(None, map(read_row, self._file.backward(end, start, containing)))

    def unread(self, start: int) -> Iterator[Problem]:
        return unread_lines(self._file, start, unknown_type)

    def close(self) -> None:
        self._file.close()


class _Document(Log):
    """A message's index serves as its offset."""

    def __init__(self, path: Path, document: Json) -> None:
        self.path, self.header = path, document
        self._rows = [JsonRow(at, at + 1, data) for at, data in enumerate(as_dicts(document.get("messages")))]

    def title(self) -> str | None:
        return as_name(self.header.get("summary"))

    def forward(self, start: int = 0, end: int | None = None) -> Iterator[Change]:
        return filter(None, map(read_row, self._rows[start:end]))

    def backward(self, end: int | None = None, start: int = 0, containing: bytes = b"") -> Iterator[Change]:
        return filter(None, map(read_row, reversed(self._rows[start:end])))

    def unread(self, start: int) -> Iterator[Problem]:
        for row in self._rows[start:]:
            if (kind := unknown_type(row.data)) is not None and may_hold_turn(kind, row.data):
                yield unknown_row(kind, f"message {row.end} of {self.path}")

    def close(self) -> None:
        self._rows = []


def open_log(path: Path, problems: Problems) -> Log | None:
    """None if the file is not Gemini CLI's."""
    if path.suffix == ".json":
        document = _read_document(path)
        return _Document(path, document) if _is_header(document) else None
    file = JsonlFile(path, problems)
    try:
        first = next(file.opening(), None) if _HEADER_KEY in file.read(0, _HEADER_BYTES) else None
    except SidecarError:
        file.close()
        raise
    if first and _is_header(first.data):
        return _Lines(file, first.data)
    file.close()
    return None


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
