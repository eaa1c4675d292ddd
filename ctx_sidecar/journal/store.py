"""Appending records to a session's journal, and following what others append."""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.branch.record_index import LostRecord, RecordIndex, key_of
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_time, encode_json
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.files.data_folder import DataFolder, lock_beside, pack_beside
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.files.memory import memory_of
from ctx_sidecar.files.reading import reason
from ctx_sidecar.files.stamps import stamp
from ctx_sidecar.files.writing import append_line
from ctx_sidecar.journal import format
from ctx_sidecar.journal.catalogue import drop_note
from ctx_sidecar.protocol.base import Problem
from ctx_sidecar.protocol.records import ContentRecord, Packed, Record, RequestRecord, StateRecord
from ctx_sidecar.providers import ends_in_tool_result
from ctx_sidecar.providers.usage import read_usage

if TYPE_CHECKING:
    from ctx_sidecar.journal.pack import PackWriter

_SESSIONS_KEPT = 32
# More are kept while they are small, or sessions that record in turn would each be read again every time.
_WEIGHT_KEPT = 64_000  # in records, which take about a kilobyte each
_WEIGHT_OF_A_SESSION = 32
_PACK_BYTES_PER_WEIGHT = 16 << 10
_EDGE_BYTES = 512
_LOCK_SECONDS = 2
_BYTES_PER_PAUSE = 64 << 10  # a few milliseconds


class Journal:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._open: dict[Path, _SessionJournal] = {}  # the least recently used first
        self._unmarked: dict[Path, dict[str, LostRecord]] = {}  # losses that could not even be noted on disk

    def append(self, records: list[Record]) -> None:
        """Store the records. Bodies go first, so a full disk leaves no session with a part of them."""
        unstored: dict[Path, list[Record]] = {}
        for record in records:
            path = self._folder.records_of(record.kernel, record.session_id)
            unstored.setdefault(path, []).append(format.with_arrival(record, time.time()))
        try:
            format.check(records)
            lines = {path: self._line(path, own) for path, own in unstored.items()}
            for path, line in lines.items():
                append_line(path, line)
                self._note_folder(path, unstored[path])
                for record in unstored.pop(path):
                    self._unmarked.get(path, {}).pop(key_of(record), None)
        except OSError as error:
            message = tr(
                "Cannot store records in {path}: {cause}", path=self._folder.path, cause=reason(error)
            )
            self._note_loss(unstored, message)
            raise SidecarError("storeFailed", message) from None
        except SidecarError as error:
            if error.kind == "limitExceeded":
                self._note_loss(unstored, str(error))
            raise

    def records(self, kernel: str, session_id: str, problems: Problems) -> RecordIndex:
        path = self._folder.records_of(kernel, session_id)
        journal = self._session(path)
        journal.catch_up()
        journal.records.losses |= self._unmarked.get(path, {})
        problems.include(journal.problems)
        return journal.records

    def read_ahead(self, kernel: str, session_id: str, pause: Callable[[], None]) -> None:
        """Index a long journal piece by piece. During `pause`, others may use this object as ever."""
        path = self._folder.records_of(kernel, session_id)
        while not self._session(path).catch_up(_BYTES_PER_PAUSE):
            pause()

    def content(self, record: ContentRecord, problems: Problems) -> Json | None:
        """A record's body or snapshot. None once it has expired, or if it is damaged."""
        from ctx_sidecar.journal.pack import unpack

        if record.packed is None:
            return format.content_of(record) or None
        pack = self._pack_of(record)
        try:
            with JsonlFile(pack, Problems()) as file:
                memory, content = memory_of(file), unpack(pack, record.packed)
                if isinstance(record, RequestRecord):
                    memory[record.packed] = True
                return content
        except (ValueError, OSError, SidecarError):
            problems.add("damagedStore", tr("A recorded request could not be read from {pack}", pack=pack))
            return None

    def holds(self, record: RequestRecord) -> bool:
        """Whether this body was read lately, and its pack has only grown since."""
        with suppress(OSError, SidecarError), JsonlFile(self._pack_of(record), Problems()) as file:
            return bool(memory_of(file).get(record.packed))
        return False

    def _pack_of(self, record: ContentRecord) -> Path:
        return pack_beside(self._folder.records_of(record.kernel, record.session_id))

    def _note_loss(self, unstored: dict[Path, list[Record]], cause: str) -> None:
        """Mark the records as lost: on disk, where a short line often still fits, or else in memory."""
        for path, records in unstored.items():
            if mark := format.loss_mark(records, cause):
                try:
                    self._folder.prepare(path)
                    append_line(path, encode_json(mark))
                except OSError:
                    self._unmarked.setdefault(path, {}).update(format.losses_in(mark))

    def _line(self, path: Path, records: list[Record]) -> bytes:
        """Store the records' bodies, and return the line that points to them."""
        self._folder.prepare(path)
        if any(isinstance(record, ContentRecord) for record in records):
            self._folder.prepare(pack_beside(path))
            self._folder.prepare(lock_beside(path))
        return format.encode_line(list(map(self._session(path).packed, records)))

    def _session(self, path: Path) -> "_SessionJournal":
        journal = self._open.pop(path, None)
        if journal is None:
            self._make_room()
            journal = _SessionJournal(path)
        self._open[path] = journal
        return journal

    def _make_room(self) -> None:
        weight = sum(journal.weight for journal in self._open.values())
        while len(self._open) >= _SESSIONS_KEPT and weight > _WEIGHT_KEPT:
            weight -= self._open.pop(next(iter(self._open))).weight

    def _note_folder(self, path: Path, records: list[Record]) -> None:
        """A session that goes on in another folder must be found there at once."""
        stated = [record.cwd for record in records if isinstance(record, StateRecord) and record.cwd]
        if stated and stated[-1] != self._session(path).noted_cwd:
            drop_note(self._folder, path.name, unless_in=stated[-1])
            self._session(path).noted_cwd = stated[-1]


class _SessionJournal:
    """One session's records, indexed. Every change shows at the file's end, so only new lines are read."""

    _read_to: int
    _edge: bytes  # the last bytes that were read

    def __init__(self, path: Path) -> None:
        self._path = path
        self._first_size = 0  # when its first line was read
        self._pack: PackWriter | None = None
        self._pack_bytes = 0  # as of the last body that was stored
        self.noted_cwd: str | None = None  # the last that this process compared with the catalogue's
        self._start_over(None)

    @property
    def weight(self) -> int:
        """Roughly the memory that it takes."""
        return _WEIGHT_OF_A_SESSION + len(self.records.arrived) + self._pack_bytes // _PACK_BYTES_PER_WEIGHT

    def packed(self, record: Record) -> Record:
        content = format.content_of(record)
        stripped = format.without_content(record)
        if isinstance(stripped, RequestRecord):
            stripped = replace(stripped, continues=ends_in_tool_result(content["body"]) or None)
        if content and isinstance(stripped, ContentRecord):
            return replace(stripped, packed=self._store(content))
        return stripped

    def _store(self, content: Json) -> Packed:
        # The status line stores no content, and does without these.
        from ctx_sidecar.files.locking import locked
        from ctx_sidecar.journal.allow_list import storable
        from ctx_sidecar.journal.pack import PackWriter

        self._pack = self._pack or PackWriter(pack_beside(self._path))
        # Retention must not delete a pack that is taken up again. But if the lock's holder was suspended,
        # the recording goes on without it.
        with locked(lock_beside(self._path), _LOCK_SECONDS):
            packed = self._pack.store(storable(content))
        written = stamp(pack_beside(self._path))
        self._pack_bytes = written.size if written else 0
        return packed

    def catch_up(self, most_bytes: float = inf) -> bool:
        """Returns False if it has stopped short, after about so many bytes."""
        found = stamp(self._path)
        inode = found.inode if found else None
        # Without a file the empty index stays the same object, so that what rests on it is kept.
        if inode != self._inode or (found is None and self._undated):
            self._start_over(inode)
        if found is None:
            return True
        stop = self._read_to + most_bytes
        try:
            if not self._read_on(stop):
                self._start_over(found.inode)
                self._read_on(stop)
        except (SidecarError, OSError) as error:
            self._start_over(None)
            self._note_damage(0, tr("Records are left out: {cause}", cause=reason(error)))
        self.records.written_at = found.modified_ns / 1e9
        self._date_damage(self.records.written_at, is_final=False)
        return self._read_to < stop

    def _read_on(self, stop: float) -> bool:
        """Index the new lines. Returns False if the file was begun again, or its prompts have expired."""
        with JsonlFile(self._path, self.problems, line_bytes=format.LONGEST_LINE_READ) as file:
            if file.read(self._read_to - len(self._edge), len(self._edge)) != self._edge:
                return False
            if not self._read_to:
                self._first_size = file.size
            for line in file.lines(self._read_to):
                if not isinstance(line, JsonRow):
                    self._note_damage(line.offset, tr("A record in {path} is damaged", path=self._path))
                    continue
                if line.end > self._first_size and line.data == format.EXPIRY_MARK:
                    return False
                self._take_in(line)
                self._read_to = line.end
                if line.end >= stop:
                    break
            length = min(self._read_to, _EDGE_BYTES)
            self._edge = file.read(self._read_to - length, length)
        return True

    def _take_in(self, row: JsonRow) -> None:
        self.records.losses |= format.losses_in(row.data)
        try:
            for record in format.decode_line(row.data):
                self._date_damage(as_time(record.at), is_final=True)
                self.records.add(record)
        except ValueError as error:
            self._note_damage(
                row.offset, tr("Skipped a record in {path}: {error}", path=self._path, error=error)
            )

    def _note_damage(self, offset: int, message: str) -> None:
        self.problems.add("damagedStore", message)
        self._undated[f"damage {offset}"] = Problem("damagedStore", message)

    def _date_damage(self, at: float, is_final: bool) -> None:
        """Date damaged lines at `at`: the next record's time, or until one comes, the file's last change."""
        for key, problem in self._undated.items():
            self.records.losses[key] = LostRecord(at, problem)
        if is_final:
            self._undated.clear()

    def _start_over(self, inode: int | None) -> None:
        self.records, self.problems = RecordIndex(read_usage), Problems()
        self._undated: dict[str, Problem] = {}
        self._inode = inode
        self._read_to, self._edge = 0, b""


def describe_journal(path: Path) -> SessionInfo | None:
    """The journal's kernel, session and latest folder, without indexing it. None if it has no record."""
    with JsonlFile(path, Problems(), line_bytes=format.LONGEST_LINE_READ) as file:
        for row in chain(file.backward(containing=b'"cwd"'), file.forward()):
            try:
                records = list(format.decode_line(row.data))
            except ValueError:
                continue
            for record in reversed(records):
                if isinstance(record, StateRecord) and record.cwd:
                    return SessionInfo(
                        record.kernel, record.session_id, record.transcript, record.cwd, record.parent_id
                    )
            if records:
                return SessionInfo(records[0].kernel, records[0].session_id)
    return None
