"""From a path or an id to the one session that it names, opened by the kernel that wrote it."""

import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.folders import comparable, is_within
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.files.stamps import stamp
from ctx_sidecar.journal.store import Journal
from ctx_sidecar.kernels import all_kernels, kernel_named
from ctx_sidecar.kernels.base import Kernel, Transcript
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sessions.discovery import Candidate, Discovery
from ctx_sidecar.sessions.inheritance import Inheritance
from ctx_sidecar.sessions.recorded_transcript import RecordedTranscript
from ctx_sidecar.sessions.samples import SampleStore


class Resolved(NamedTuple):
    info: SessionInfo
    transcript: Transcript  # open; the caller closes it
    records: RecordIndex


class Resolver:
    def __init__(self, discovery: Discovery, journal: Journal, samples: SampleStore) -> None:
        self._discovery, self._journal, self._samples = discovery, journal, samples
        self._inheritance = Inheritance(journal)
        self._writers: dict[str, Kernel] = {}  # the kernel that last opened each path
        self._found: dict[SessionRef, SessionInfo] = {}

    def resolve(self, ref: SessionRef, problems: Problems) -> Resolved:
        if ref.path:
            transcript = self._open(ref.path, ref, problems)
            info = transcript.info if transcript else self._without_file(ref)
        else:
            info = self._by_id(ref)
            exact = SessionRef(info.kernel, info.id)
            transcript = self._open(info.path, exact, problems) if info.path else None
            info = transcript.info if transcript else info
        records = self._inheritance.records(info, transcript.ancestors() if transcript else [], problems)
        info = _with_stated(info, records)
        return Resolved(info, transcript or RecordedTranscript(info, records), records)

    def has_met_namesake(self, ref: SessionRef) -> bool:
        """Whether a newer file has the id that an earlier search found. The search is then made again."""
        known = self._found.get(ref)
        written = stamp(Path(known.path)) if known and known.path else None
        if known is None or written is None:
            return False
        candidates = self._discovery.transcripts(known.cwd, known.kernel)
        newer = (each for each in candidates if each.modified > written.modified_ns / 1e9)
        if all(info.path == known.path for info in self._holding(known.id, newer)):
            return False
        del self._found[ref]
        return True

    def _open(self, path: str, ref: SessionRef, problems: Problems) -> Transcript | None:
        """None if there is no such file, or if it belongs to an agent that only records."""
        named = kernel_named(ref.kernel) if ref.kernel else None
        if ref.kernel and named is None:
            return None
        # The likely kernel gets the first try, which spares loading the others and their reading the file.
        likely = named or self._writers.get(path)
        transcript = self._first_to_open(filter(None, [likely]), path, ref.id, problems)
        if transcript is None and (named is None or os.path.exists(path)):
            transcript = self._first_to_open(all_kernels(), path, ref.id, problems)
        if transcript is None:
            if os.path.exists(path):
                raise _not_a_transcript(path)
            return None
        if ref.kernel not in (None, transcript.info.kernel) or ref.id not in (None, transcript.info.id):
            transcript.close()
            raise _holds_another(path, ref, transcript.info)
        return transcript

    def _first_to_open(
        self, kernels: Iterable[Kernel], path: str, session_id: str | None, problems: Problems
    ) -> Transcript | None:
        for kernel in kernels:
            attempt = Problems()  # what a kernel makes of another's file is of no interest
            try:
                transcript = kernel.open(Path(path), session_id, attempt)
            except SidecarError as error:
                if error.kind == "sessionNotFound" and not os.path.exists(path):
                    continue  # another kernel may know where the file has gone
                raise
            if transcript:
                problems.include(attempt)
                self._writers[path] = kernel
                return transcript
        return None

    def _without_file(self, ref: SessionRef) -> SessionInfo:
        """The kernel has deleted the file, or has not written it yet."""
        if ref.kernel and ref.id and (known := self._from_our_files(ref.kernel, ref.id)):
            return replace(known, path=ref.path if kernel_named(ref.kernel) else None)
        if stored := self._samples.of_transcript(ref.path or ""):
            return stored.info
        for info in self._discovery.sessions(self._discovery.journals()):
            if info.path == ref.path:
                return info
        raise SidecarError("sessionNotFound", f"No session at {ref.path}: the file does not exist")

    def _by_id(self, ref: SessionRef) -> SessionInfo:
        assert ref.id
        if known := self._without_search(ref):
            return known
        matches = self._holding(ref.id, self._discovery.transcripts(None, ref.kernel))
        kernels = {ref.kernel} if ref.kernel else self._kernels_that_recorded(ref.id)
        unmatched = sorted(kernels - {match.kernel for match in matches})
        matches += filter(None, [self._from_our_files(kernel, ref.id) for kernel in unmatched])
        self._found[ref] = _only_one(matches, ref)
        return self._found[ref]

    def _without_search(self, ref: SessionRef) -> SessionInfo | None:
        """Where a state or an earlier search led. A bare id is always sought: a namesake may have come."""
        if not (ref.kernel and ref.id):
            return None
        stated = self._journal.records(ref.kernel, ref.id, Problems()).latest_stating("transcript")
        leads = [self._from_our_files(ref.kernel, ref.id) if stated else None, self._found.get(ref)]
        return next((info for info in leads if info and info.path and os.path.exists(info.path)), None)

    def _holding(self, session_id: str, candidates: Iterable[Candidate]) -> list[SessionInfo]:
        matches: dict[str, SessionInfo] = {}
        for candidate in candidates:
            assert isinstance(candidate.holder, Kernel)
            is_likely = candidate.holder.may_hold(candidate.location, session_id)
            found = self._discovery.describe(candidate.narrowed_to(session_id)) if is_likely else None
            if found and found.info.id == session_id:
                matches.setdefault(os.path.realpath(found.info.path or ""), found.info)
        return list(matches.values())

    def _kernels_that_recorded(self, session_id: str) -> set[str]:
        ours = chain(self._discovery.journals(), self._discovery.remembered())
        return {info.kernel for info in self._discovery.sessions(ours) if info.id == session_id}

    def _from_our_files(self, kernel: str, session_id: str) -> SessionInfo | None:
        records = self._journal.records(kernel, session_id, Problems())
        stored = self._samples.latest(kernel, session_id, Problems())
        if not records.arrived:
            return stored.info if stored else None
        stated = records.latest_stating("transcript") if kernel_named(kernel) else None
        info = stored.info if stored else SessionInfo(kernel, session_id)
        return replace(info, path=stated.transcript) if stated else info


def _only_one(matches: list[SessionInfo], ref: SessionRef) -> SessionInfo:
    if not matches:
        whose = f"{ref.kernel} " if ref.kernel else ""
        raise SidecarError("sessionNotFound", f"No {whose}session has the id {ref.id!r}")
    here = comparable(ref.cwd) if ref.cwd else None
    nearby = [info for info in matches if here and info.cwd and is_within(comparable(info.cwd), here)]
    first, *others = nearby or matches
    if not others:
        return first
    choices = [{"kernel": info.kernel, "id": info.id, "path": info.path} for info in matches]
    places = ", ".join(info.path or f"the records of {info.kernel}" for info in matches)
    message = f"Several sessions have the id {ref.id!r}; name one by its kernel or path: {places}"
    raise SidecarError("ambiguousSession", message, sessions=choices)


def _with_stated(info: SessionInfo, records: RecordIndex) -> SessionInfo:
    """Fill in what only the records know."""
    cwd, parent = records.latest_stating("cwd"), records.latest_stating("parent_id")
    return replace(
        info,
        cwd=info.cwd or (cwd.cwd if cwd else None),
        parent_id=info.parent_id or (parent.parent_id if parent else None),
        # The latest run decides: a scripted session may be resumed by hand.
        headless=info.headless or bool(cwd and cwd.headless),
    )


def _not_a_transcript(path: str) -> SidecarError:
    with open_regular(Path(path)) as file:
        cause = "it is in no format that a known kernel writes" if file.read(1) else "it is empty"
    return SidecarError("unreadableSession", f"{path} is not a session transcript: {cause}")


def _holds_another(path: str, ref: SessionRef, info: SessionInfo) -> SidecarError:
    expected = {"kernel": ref.kernel, "sessionId": ref.id}
    return SidecarError(
        "identityMismatch",
        f"{path} holds another session: {info.kernel} {info.id}",
        expected={field: value for field, value in expected.items() if value},
        actual={"kernel": info.kernel, "sessionId": info.id},
    )
