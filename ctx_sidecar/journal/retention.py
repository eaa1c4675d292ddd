"""Removing stored prompts when they are due, and a session's data when the user asks."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.loose import decode_json
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.files.folders import files_in
from ctx_sidecar.files.jsonl import open_regular
from ctx_sidecar.files.stamps import stamp
from ctx_sidecar.files.writing import replace_file
from ctx_sidecar.journal import format
from ctx_sidecar.journal.folder import DataFolder, pack_beside

_DAY = 86_400
_CONTENT_MARKS = (b'"packed"', b'"body"', b'"systemPrompt"', b'"tools"', b'"messages"')


def expire_prompts(folder: DataFolder, settings: Settings) -> None:
    """Drop the prompts of sessions that are too old, then of the oldest while there are too many bytes.

    Totals, windows and times stay. A failure leaves things as they are until the next time.
    """
    oldest_kept = time.time() - settings.retention_days * _DAY
    room = settings.retention_megabytes * limits.MIB
    for name, _ in sorted(files_in(folder.journal, ".jsonl"), key=lambda file: -file[1]):
        records = Path(name)
        # A hook may leave prompts inline, and then there is no pack.
        holder = stamp(pack_beside(records)) or stamp(records)
        room -= holder.size if holder else 0
        if holder and (holder.modified_ns / 1e9 < oldest_kept or room < 0):
            with suppress(OSError, SidecarError):
                _drop_prompts(records)
                room += holder.size


def forget_session(folder: DataFolder, kernel: str, session_id: str) -> list[Path]:
    records = folder.records_of(kernel, session_id)
    files = [path for place in (folder.journal, folder.samples) for path in place.glob(f"{records.stem}.*")]
    for path in files:
        _remove(path)
    return files


def forget_everything(folder: DataFolder) -> list[Path]:
    """The settings stay, and so does what `setup` needs to undo itself."""
    present = [path for path in (folder.journal, folder.samples, folder.cache) if os.path.lexists(path)]
    for path in present:
        _remove(path)
    return present


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _drop_prompts(records: Path) -> None:
    before = stamp(records)
    with open_regular(records) as file:
        content = file.read()
    if before and any(mark in content for mark in _CONTENT_MARKS):
        stripped = b"".join(map(_without_prompts, content.splitlines(keepends=True)))
        if stamp(records) != before:
            return  # a writer came between, and its record must not be lost
        replace_file(records, stripped)
        os.utime(records, ns=(before.modified_ns, before.modified_ns))
    pack_beside(records).unlink(missing_ok=True)


def _without_prompts(line: bytes) -> bytes:
    """A line that we cannot read stays as it is."""
    try:
        data = decode_json(line)
        records = list(format.decode_line(data)) if isinstance(data, dict) else []
    except ValueError:
        return line
    return (
        format.encode_line([format.without_content(record) for record in records]) + b"\n"
        if records
        else line
    )
