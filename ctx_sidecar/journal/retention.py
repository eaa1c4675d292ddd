"""Removing stored prompts when they are due, and a session's data when the user asks."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import decode_json, encode_json
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.files.data_folder import DataFolder, lock_beside, pack_beside
from ctx_sidecar.files.folders import files_in
from ctx_sidecar.files.locking import locked
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.files.stamps import Stamp, stamp
from ctx_sidecar.files.writing import append_line, write_whole
from ctx_sidecar.journal import format

_DAY = 86_400
_CONTENT_MARKS = (b'"packed"', b'"body"', b'"systemPrompt"', b'"tools"', b'"messages"', b'"sources"')


def expire_prompts(folder: DataFolder, settings: Settings) -> None:
    """Drop the prompts of sessions that are too old, then of the oldest while there are too many bytes.

    Totals, windows and times stay. A failure leaves things as they are until the next time.
    """
    oldest_kept = time.time() - settings.retention_days * _DAY
    room = settings.retention_megabytes * limits.MIB
    for name, _ in sorted(files_in(folder.journal, ".jsonl"), key=lambda file: -file[1]):
        records = Path(name)
        holder = _prompts_stamp(records)
        room -= holder.size if holder else 0
        if holder and (holder.modified_ns / 1e9 < oldest_kept or room < 0):
            with suppress(OSError, SidecarError):
                _drop_prompts(records, holder)
                room += holder.size


def forget_session(folder: DataFolder, kernel: str, session_id: str) -> None:
    pattern = f"{folder.records_of(kernel, session_id).stem}.*"
    for path in [*folder.journal.glob(pattern), *folder.samples.glob(pattern)]:
        _remove(path)


def forget_everything(folder: DataFolder) -> None:
    """The settings stay, and what `setup` needs to undo itself."""
    for path in filter(os.path.lexists, (folder.journal, folder.samples, folder.cache)):
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _prompts_stamp(records: Path) -> Stamp | None:
    """The stamp of the session's pack, or of its journal if a hook has left the prompts inline."""
    return stamp(pack_beside(records)) or stamp(records)


def _drop_prompts(records: Path, due: Stamp) -> None:
    """Delete the pack and blank the journal in place. Hooks append unlocked, so it is never replaced."""
    pack = pack_beside(records)
    with open_regular(records) as file:
        if not (pack.exists() or any(map(_may_hold_prompts, file))):
            return
    with locked(lock_beside(records)) as is_ours:
        before = stamp(records)
        if not (is_ours and before and _prompts_stamp(records) == due):
            return  # the session has been taken up again
        added = _overwrite_prompts(records, before.size)
        if records.stat().st_size != before.size + added:
            return  # a record that came meanwhile may point into the pack
        if stamp(pack) == due:
            pack.unlink()
        # Sessions are listed and followed by this time.
        os.utime(records, ns=(before.modified_ns, before.modified_ns))
        if records.stat().st_size != before.size + added:
            os.utime(records)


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
