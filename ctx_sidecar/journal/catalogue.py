"""What the older journals hold, noted so that queries and retention need not look at thousands of files."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.files.data_folder import DataFolder
from ctx_sidecar.files.folders import comparable, is_within, names_in
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.files.stamps import Stamp, settled_before, stamp
from ctx_sidecar.files.writing import replace_file


class JournalNote(Struct, frozen=True, array_like=True):
    modified_ns: int
    cwd: str | None
    holds_prompts: bool


class Catalogue(Struct, frozen=True):
    """A disposable cache, which retention writes. A journal that it leaves out is looked at every time."""

    checked_at: float = 0.0  # when every note was last compared with its journal
    notes: dict[str, JournalNote] = {}  # by file name


def read_catalogue(folder: DataFolder) -> Catalogue:
    with suppress(OSError, SidecarError, ValueError), open_regular(folder.catalogue) as file:
        return msgspec.msgpack.decode(file.read(), type=Catalogue)
    return Catalogue()


def write_catalogue(folder: DataFolder, catalogue: Catalogue) -> None:
    """A catalogue that cannot be written is removed, since the old one may be wrong."""
    try:
        folder.prepare(folder.catalogue)
        replace_file(folder.catalogue, msgspec.msgpack.encode(catalogue))
    except (OSError, UnicodeEncodeError):
        with suppress(OSError):
            folder.catalogue.unlink()


def drop_note(folder: DataFolder, name: str, unless_in: str | None = None) -> None:
    """For a journal that is removed, or whose session states a folder other than the one that is noted."""
    catalogue = read_catalogue(folder)
    note = catalogue.notes.pop(name, None)
    if note and (unless_in is None or note.cwd != unless_in):
        write_catalogue(folder, catalogue)


class JournalsByFolder:
    """Leaves out the journals that the catalogue places in other folders."""

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._catalogue_stamp: Stamp | None = None
        self._listing_stamp: Stamp | None = None
        self._noted: set[str] = set()
        self._by_cwd: dict[str, list[str]] = {}
        self._within: dict[str, list[str]] = {}
        self._unnoted: set[str] = set()

    def paths(self, workspace: str) -> list[str]:
        """The journals that may be of a session in or below the workspace. Some may be gone."""
        self._catch_up()
        outer = comparable(workspace)
        if outer not in self._within:
            inside = (names for cwd, names in self._by_cwd.items() if is_within(cwd, outer))
            self._within[outer] = [name for names in inside for name in names]
        names = self._unnoted.union(self._within[outer])
        return [os.path.join(self._folder.journal, name) for name in sorted(names)]

    def doubt(self, names: Iterable[str]) -> None:
        """These journals were written to, perhaps by a release that does not know the catalogue."""
        written = self._noted.intersection(names)
        self._noted -= written
        self._unnoted |= written

    def _catch_up(self) -> None:
        now, catalogue, listing = time.time_ns(), stamp(self._folder.catalogue), stamp(self._folder.journal)
        if catalogue != self._catalogue_stamp:
            self._load()
            self._catalogue_stamp, self._listing_stamp = catalogue, None
        if listing is None or listing != self._listing_stamp:
            names = set(names_in(self._folder.journal)) - self._noted
            self._unnoted = {name for name in names if name.endswith(".jsonl")}
            self._listing_stamp = listing if settled_before([listing], now) else None

    def _load(self) -> None:
        notes = read_catalogue(self._folder).notes
        folders = {cwd: comparable(cwd) for cwd in {note.cwd for note in notes.values()} if cwd}
        self._noted, self._by_cwd, self._within = set(notes), {}, {}
        for name, note in notes.items():
            if note.cwd:
                self._by_cwd.setdefault(folders[note.cwd], []).append(name)
