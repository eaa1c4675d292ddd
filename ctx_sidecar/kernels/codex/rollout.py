"""One rollout file, plain or compressed, and the header on its first line."""

import io
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_dict, as_name, as_time
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.files.unpacked import open_unpacked
from ctx_sidecar.kernels.codex.discovery import parse_name

# zstd unpacks whatever it is fed at once, and a kilobyte can hold 32 MB.
_FEED_BYTES = 512
_WORST_RATIO = 1000


class Rollout(Struct, frozen=True):
    path: Path
    id: str
    thread_id: str
    header: Json  # empty if that line is damaged
    follows_revert: bool
    written_at: float  # of its first line

    @property
    def base(self) -> Json:
        """The header's pointer into the rollout that this one continues from. Empty if there is none."""
        return as_dict(self.header.get("history_base"))


def read_rollout(path: Path) -> Rollout | None:
    """Reads the first line alone. None if that is not Codex's, or not written yet."""
    with JsonlFile(path, Problems(), _first_line(path) if path.suffix == ".zst" else None) as file:
        # Another program's file may be huge and hold no row at all.
        row = next(file.forward(end=limits.LINE_BYTES), None)
    if row is None or not isinstance(row.data.get("payload"), dict):
        return None
    name = parse_name(path)
    header = row.data["payload"] if row.data.get("type") == "session_meta" else {}
    thread_id = as_name(header.get("id")) or (name.thread_id if name else None)
    if thread_id is None:
        return None
    rollout_id, follows_revert = name.rollout_id if name else thread_id, bool(name and name.revert_id)
    return Rollout(path, rollout_id, thread_id, header, follows_revert, as_time(row.data.get("timestamp")))


def open_rows(path: Path, problems: Problems) -> JsonlFile:
    return JsonlFile(path, problems, open_unpacked(path, _unpack) if path.suffix == ".zst" else None)


def _first_line(path: Path) -> io.BytesIO:
    head = io.BytesIO()
    with closing(_unpack(path)) as chunks:
        for chunk in chunks:
            head.write(chunk)
            if b"}\n" in chunk or b"}\r\n" in chunk or head.tell() > limits.LINE_BYTES:
                break
    return head


def _unpack(path: Path) -> Generator[bytes, None, None]:
    import zstandard

    decompressor, frame, unpacked = zstandard.ZstdDecompressor(), None, 0
    with open_regular(path) as file:
        data = b""
        while data := data or file.read(_FEED_BYTES):
            frame = frame or decompressor.decompressobj()
            try:
                chunk = frame.decompress(data)
            except zstandard.ZstdError:
                raise SidecarError("unreadableSession", f"{path} is not valid zstd data") from None
            data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
            unpacked += len(chunk)
            if unpacked > max(limits.LINE_BYTES, _WORST_RATIO * file.tell()):
                raise SidecarError("limitExceeded", f"{path} unpacks to over {_WORST_RATIO} times its size")
            yield chunk
    if frame:
        # What was unpacked so far would pass for the whole thread, with an old figure at its end.
        raise SidecarError("unreadableSession", f"{path} is cut short")
