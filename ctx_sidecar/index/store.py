"""One session's index on disk. A file is replaced whole, so two writers can only cost each other time."""

import re
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar._version import __version__
from ctx_sidecar.core.branch.entries import Entry, SessionInfo
from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.facts import StoredFact
from ctx_sidecar.core.text.language import voice
from ctx_sidecar.files.checksums import Checksums
from ctx_sidecar.files.data_folder import DataFolder
from ctx_sidecar.files.own_program import IS_FROZEN
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.files.stamps import stamp
from ctx_sidecar.files.writing import append_line, replace_file
from ctx_sidecar.index.late_records import SeenRecords
from ctx_sidecar.protocol.base import Problem

# Installs from two commits may have one version, and differ in what they would have found.
BUILD = __version__, stamp(sys.executable if IS_FROZEN else __file__)
_OPENED = ".opened"
_TIME = re.compile(rb"\d+\.\d+\n")


class Known(Struct, frozen=True):
    """What is known of a session, and what that rests on."""

    basis: str  # all that has to be the same: our version, the path, the tokenizers
    checksums: Checksums | None = None
    records: SeenRecords = SeenRecords()
    steps: list[Any] = []  # each a Step, oldest first, but not the newest, which may still change
    live_start: int = 0  # the place of the last compaction among them
    is_whole: bool = False  # the steps begin with the branch's first
    facts: dict[str, StoredFact] = {}
    damage: list[tuple[Problem, float]] = []  # what the reader met, and the time that it had come back to
    opened: list[float] = []  # the requests whose opening the facts allow for


class _StoredStep(Struct, array_like=True):
    entry: Entry | None
    exchange: Exchange | None = None  # without its entry and its record
    record_id: str | None = None


def write_sealed(folder: DataFolder, path: Path, value: object) -> None:
    """Stores a value with its checksum. An index that cannot be written only costs time."""
    with suppress(OSError, UnicodeEncodeError, OverflowError):
        sealed = bytearray(4)  # filled in place, since it may be tens of megabytes
        msgspec.msgpack.Encoder().encode_into(value, sealed, 4)
        sealed[:4] = zlib.crc32(memoryview(sealed)[4:]).to_bytes(4)
        folder.prepare(path)
        replace_file(path, sealed)


def read_sealed(path: Path, shape: Any) -> Any:
    """The stored value in this shape. None if it is absent or damaged, or has another shape."""
    with suppress(OSError, SidecarError, ValueError), open_regular(path) as file:
        checksum, content = int.from_bytes(file.read(4)), file.read()
        return msgspec.msgpack.decode(content, type=shape) if zlib.crc32(content) == checksum else None
    return None


def path_of(folder: DataFolder, info: SessionInfo) -> Path:
    """Facts hold words, so each language has an index of its own."""
    path = folder.index_of(info.kernel, info.id)
    return path.with_suffix(f".{voice().key}-history") if voice().key else path


def save(folder: DataFolder, path: Path, known: Known) -> None:
    write_sealed(folder, path, (replace(known, steps=[]), list(map(_stored, known.steps))))


def load(path: Path, basis: str, handle_type: Any, records: RecordIndex) -> Known | None:
    """None unless an index on this basis is stored there."""
    found: tuple[Known, list[_StoredStep]] | None = read_sealed(path, tuple[Known, list[_StoredStep]])
    if found is None or found[0].basis != basis:
        return None
    known, stored = found
    handles = msgspec.convert([step.entry and step.entry.handle for step in stored], list[handle_type | None])
    return replace(known, steps=[_restored(*pair, records) for pair in zip(stored, handles, strict=True)])


def note_opened(folder: DataFolder, path: Path, at: float) -> None:
    """Adds a request's time to a list beside the index. That is only appended to, so no writer undoes it."""
    with suppress(OSError):
        if at not in opened_requests(path):
            folder.prepare(path.with_suffix(_OPENED))
            append_line(path.with_suffix(_OPENED), msgspec.json.encode(at))


def opened_requests(path: Path) -> list[float]:
    with suppress(OSError, SidecarError), open_regular(path.with_suffix(_OPENED)) as file:
        return [float(line) for line in file if _TIME.fullmatch(line)]
    return []


def _stored(step: Step) -> _StoredStep:
    if not isinstance(step, Exchange):
        return _StoredStep(step)
    return _StoredStep(
        step.entry, replace(step, entry=None, record=None), step.record.request_id if step.record else None
    )


def _restored(stored: _StoredStep, handle: object, records: RecordIndex) -> Step:
    entry = stored.entry and replace(stored.entry, handle=handle)
    if stored.exchange:
        return replace(stored.exchange, entry=entry, record=records.requests.get(stored.record_id or ""))
    assert entry
    return entry
