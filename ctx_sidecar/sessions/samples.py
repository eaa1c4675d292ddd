"""The samples that were served, kept so that they outlive a restart and the kernel's own files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ctx_sidecar.core.branch.branch_id import BranchMark
from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.files.data_folder import DataFolder
from ctx_sidecar.files.folders import files_in
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.files.reading import is_missing, reason
from ctx_sidecar.files.writing import append_line
from ctx_sidecar.protocol.base import Identity
from ctx_sidecar.protocol.usage import Sample


class StoredSample(Struct, frozen=True, rename="camel"):
    v: Literal[1]
    identity: Identity
    sample: Sample | None
    lineage: BranchMark | None
    path: str | None
    cwd: str | None
    parent_id: str | None
    last_recorded: str | None = None  # the newest request in the journal at that time

    @property
    def gist(self) -> object:
        """What is worth another line when it changes. The leaf is not: it moves with every row."""
        return self.sample, self.identity.branch_id, self.identity.model, self.path

    @property
    def info(self) -> SessionInfo:
        return SessionInfo(
            self.identity.kernel, self.identity.session_id, self.path, self.cwd, self.parent_id
        )


class SampleStore:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._unsaved: dict[Path, StoredSample] = {}
        self._file_by_transcript: dict[str, Path] = {}

    def latest(self, kernel: str, session_id: str, problems: Problems) -> StoredSample | None:
        path = self._folder.samples_of(kernel, session_id)
        return self._unsaved.get(path) or next(samples_in(path, problems), None)

    def add(self, info: SessionInfo, sample: StoredSample | None, problems: Problems) -> None:
        """With no sample, it tries again to store one that could not be stored before."""
        path = self._folder.samples_of(info.kernel, info.id)
        stored = sample or self._unsaved.get(path)
        if stored is None:
            return
        try:
            self._folder.prepare(path)
            append_line(path, msgspec.json.encode(stored))
            self._unsaved.pop(path, None)
        except (OSError, UnicodeEncodeError) as error:
            self._unsaved[path] = stored
            problems.add(
                "storeFailed",
                tr(
                    "Samples are not being kept in {path}: {cause}",
                    path=self._folder.path,
                    cause=reason(error),
                ),
            )

    def of_transcript(self, transcript: str) -> StoredSample | None:
        """The session that a file held before it was deleted."""
        remembered = self._file_by_transcript.get(transcript)
        files = sorted(files_in(self._folder.samples, ".jsonl"), key=lambda file: -file[1])
        for path in [*filter(None, [remembered]), *(Path(name) for name, _ in files)]:
            if (stored := last_in(path)) and stored.path == transcript:
                self._file_by_transcript[transcript] = path
                return stored
        return None


def last_in(path: Path) -> StoredSample | None:
    return next(samples_in(path, Problems()), None)


def samples_in(path: Path, problems: Problems) -> Iterator[StoredSample]:
    """Newest first."""
    try:
        with JsonlFile(path, problems) as file:
            for row in file.backward():
                try:
                    yield msgspec.convert(row.data, StoredSample)
                except msgspec.ValidationError as error:
                    problems.add(
                        "damagedStore", tr("Skipped a sample in {path}: {error}", path=path, error=error)
                    )
    except (SidecarError, OSError) as error:
        if not is_missing(error):
            problems.add("damagedStore", tr("Stored samples are left out: {cause}", cause=reason(error)))
