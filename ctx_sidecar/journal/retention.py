"""Removing stored prompts when they are due, and a session's data when the user asks."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import decode_json, encode_json
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.files.data_folder import DataFolder, lock_beside, pack_beside
from ctx_sidecar.files.folders import names_in
from ctx_sidecar.files.locking import locked
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.files.stamps import Stamp, stamp
from ctx_sidecar.files.writing import append_line, write_whole
from ctx_sidecar.journal import format
from ctx_sidecar.journal.catalogue import Catalogue, JournalNote, drop_note, read_catalogue, write_catalogue
from ctx_sidecar.journal.store import describe_journal

_DAY = 86_400
# The journals that were written last stay out of the catalogue, since they are the likeliest to change.
_NEWEST_UNNOTED = 64
_RECHECK_SECONDS = 600
_CONTENT_MARKS = (b'"packed"', b'"body"', b'"systemPrompt"', b'"tools"', b'"messages"', b'"sources"')


def expire_prompts(folder: DataFolder, settings: Settings) -> None:
    """Drop the prompts of sessions that are too old, then of the oldest while there are too many bytes.

    Totals, windows and times stay. The history index gets the room that the prompts leave.
    A failure leaves things as they are until the next time.
    """
    now, catalogue = time.time(), read_catalogue(folder)
    oldest_kept = now - settings.retention_days * _DAY
    room = settings.retention_megabytes * limits.MIB
    is_checked = 0 <= now - catalogue.checked_at < _RECHECK_SECONDS
    names = set(names_in(folder.journal))
    notes = {name: note for name, note in catalogue.notes.items() if name in names}
    bare = {name for name, note in notes.items() if not note.holds_prompts} if is_checked else set()
    bare -= {name.removesuffix(".pack") + ".jsonl" for name in names if name.endswith(".pack")}
    journals = _newest_first(folder.journal, (name for name in names - bare if name.endswith(".jsonl")))
    expired = set()
    for place, (name, written) in enumerate(journals):
        note = notes.pop(name, None)
        if note and note.modified_ns != written.modified_ns:
            note = None
        records, pack = folder.journal / name, name.removesuffix(".jsonl") + ".pack"
        if pack in names or note is None or note.holds_prompts:
            holder = _prompts_stamp(records) or written
            room -= holder.size
            if holder.modified_ns / 1e9 < oldest_kept or room < 0:
                with suppress(OSError, SidecarError):
                    if _drop_prompts(records, holder):
                        expired.add(records.stem)
                    room, note = room + holder.size, None
        if place >= _NEWEST_UNNOTED and (note := note or _note_on(records, written)):
            notes[name] = note
    if notes != catalogue.notes or (notes and not is_checked):
        write_catalogue(folder, Catalogue(catalogue.checked_at if is_checked else now, notes))
    _expire_index(folder, expired, oldest_kept, room)


def forget_session(folder: DataFolder, kernel: str, session_id: str) -> None:
    records = folder.records_of(kernel, session_id)
    for place in (folder.journal, folder.samples, folder.index):
        for name in names_in(place):
            if _key_in(name) == records.stem:
                _remove(place / name)
    drop_note(folder, records.name)


def forget_everything(folder: DataFolder) -> None:
    """The settings stay, and what `setup` needs to undo itself."""
    for path in filter(os.path.lexists, (folder.journal, folder.samples, folder.cache)):
        _remove(path)


def _expire_index(folder: DataFolder, expired: set[str], oldest_kept: float, room: float) -> None:
    """`expired` has the keys of the sessions whose prompts have just gone: the index has labels from them."""
    for name, written in _newest_first(folder.index, names_in(folder.index)):
        if _key_in(name) in expired or written.modified_ns / 1e9 < oldest_kept or written.size > room:
            with suppress(OSError):
                _remove(folder.index / name)
        else:
            room -= written.size


def _key_in(name: str) -> str:
    """The session's key in the name of one of its files, or of a draft that a killed writer left."""
    return name.removeprefix(".").partition(".")[0]


def _newest_first(folder: Path, names: Iterable[str]) -> list[tuple[str, Stamp]]:
    stamped = [(name, found) for name in names if (found := stamp(os.path.join(folder, name)))]
    return sorted(stamped, key=lambda file: (-file[1].modified_ns, file[0]))


def _note_on(records: Path, written: Stamp) -> JournalNote | None:
    """None if the journal cannot be read."""
    try:
        info = describe_journal(records)
        return JournalNote(written.modified_ns, info.cwd if info else None, _holds_prompts(records))
    except (OSError, SidecarError):
        return None


def _holds_prompts(records: Path) -> bool:
    with open_regular(records) as file:
        return pack_beside(records).exists() or any(map(_without_prompts, file))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _prompts_stamp(records: Path) -> Stamp | None:
    """The stamp of the session's pack, or of its journal if a hook has left the prompts inline."""
    return stamp(pack_beside(records)) or stamp(records)


def _drop_prompts(records: Path, due: Stamp) -> bool:
    """Delete the pack and blank the journal in place, and return whether any prompts went.

    Hooks append unlocked, so the journal is never replaced.
    """
    pack = pack_beside(records)
    if not _holds_prompts(records):
        return False
    with locked(lock_beside(records)) as is_ours:
        before = stamp(records)
        if not (is_ours and before and _prompts_stamp(records) == due):
            return False  # the session has been taken up again
        added = _overwrite_prompts(records, before.size)
        if records.stat().st_size != before.size + added:
            return True  # a record that came meanwhile may point into the pack
        if stamp(pack) == due:
            pack.unlink()
        # Sessions are listed and followed by this time.
        os.utime(records, ns=(before.modified_ns, before.modified_ns))
        if records.stat().st_size != before.size + added:
            os.utime(records)
    return True


def _overwrite_prompts(records: Path, end: int) -> int:
    """Blank the prompts in the whole lines before `end`. Returns the number of bytes that were appended."""
    added, is_changed, offset = 0, False, 0
    with open(records, "r+b", buffering=0) as writer, open(records, "rb") as reader:
        for line in reader:
            start, offset = offset, offset + len(line)
            if offset > end:
                break
            text = line.removesuffix(b"\n")
            if (stripped := _without_prompts(text)) is None:
                continue
            if len(stripped) > len(text):  # a digest can be longer than a very short prompt
                added, stripped = added + append_line(records, stripped), b""
            writer.seek(start)
            write_whole(writer, stripped.ljust(len(text)))
            is_changed = True
    if not is_changed:
        return 0
    return added + append_line(records, encode_json(format.EXPIRY_MARK))


def _without_prompts(line: bytes) -> bytes | None:
    """The line without its prompts. None if it holds none, or cannot be read."""
    try:
        data = decode_json(line) if _may_hold_prompts(line) else None
        records = list(format.decode_line(data)) if isinstance(data, dict) else []
    except ValueError:
        return None
    stripped = list(map(format.without_content, records))
    return None if stripped == records else format.encode_line(stripped)


def _may_hold_prompts(line: bytes) -> bool:
    return any(mark in line for mark in _CONTENT_MARKS)
