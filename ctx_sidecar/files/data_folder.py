"""Where the sidecar keeps its files."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ctx_sidecar.core.hashes import sha256
from ctx_sidecar.files.user_folders import user_data_folder
from ctx_sidecar.files.writing import make_private_folder

HOME_VARIABLE = "CTX_SIDECAR_HOME"


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = path / "journal"
        self.samples = path / "samples"
        self.cache = path / "cache"
        self.catalogue = self.cache / "journals.msgpack"
        self.index = self.cache / "index"

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> "DataFolder":
        if chosen := variables.get(HOME_VARIABLE):
            return cls(Path(chosen).expanduser().absolute())
        return cls(user_data_folder())

    def records_of(self, kernel: str, session_id: str) -> Path:
        return self.journal / f"{_key(kernel, session_id)}.jsonl"

    def samples_of(self, kernel: str, session_id: str) -> Path:
        return self.samples / f"{_key(kernel, session_id)}.jsonl"

    def index_of(self, kernel: str, session_id: str) -> Path:
        return self.index / f"{_key(kernel, session_id)}.history"

    def make_private(self) -> None:
        make_private_folder(self.path)
        if os.name == "posix" and self.path.stat().st_mode & 0o077:
            self.path.chmod(0o700)

    def prepare(self, file: Path) -> None:
        """Make room for one of our files. Whatever else has taken its place is set aside."""
        self.make_private()
        if os.path.lexists(file.parent) and not file.parent.is_dir():
            _set_aside(file.parent)
        make_private_folder(file.parent)
        if os.path.lexists(file) and not file.is_file():
            _set_aside(file)


def pack_beside(records: Path) -> Path:
    return records.with_suffix(".pack")


def lock_beside(records: Path) -> Path:
    return records.with_suffix(".lock")


def _key(kernel: str, session_id: str) -> str:
    return sha256(f"{kernel}\0{session_id}".encode(errors="replace")).hexdigest()[:32]


def _set_aside(path: Path) -> None:
    with suppress(FileNotFoundError):  # another process was quicker
        path.rename(path.with_name(f"{path.name}.damaged-{time.time_ns()}"))
