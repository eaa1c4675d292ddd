"""From a path or an id to the one session that it names."""

import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ctx_sidecar.core.answers import SessionRef
from ctx_sidecar.core.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.ledger import Ledger
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.folders import comparable, is_within
from ctx_sidecar.files.jsonl import open_regular
from ctx_sidecar.journal.store import Journal
from ctx_sidecar.kernels import all_kernels, kernel_named
from ctx_sidecar.kernels.base import Kernel, Transcript
from ctx_sidecar.sessions.discovery import Discovery, kernels_for
from ctx_sidecar.sessions.samples import SampleStore


class Located(NamedTuple):
    info: SessionInfo
    transcript: Transcript | None  # open; the caller closes it
    ledger: Ledger


class Locator:
    def __init__(self, discovery: Discovery, journal: Journal, samples: SampleStore) -> None:
        self._discovery, self._journal, self._samples = discovery, journal, samples
        self._paths: dict[tuple[str | None, str], SessionInfo] = {}
        self._kernels: dict[str, str] = {}

    def locate(self, ref: SessionRef, problems: Problems) -> Located:
        if ref.path:
            transcript = self._reopen(ref, problems) or _open(Path(ref.path), ref, problems)
            if transcript:
                self._kernels[ref.path] = transcript.info.kernel
            info = transcript.info if transcript else self._without_file(ref)
        else:
            assert ref.id
            info = self._by_id(ref.kernel, ref.id, ref.cwd)
            transcript = (
                _open(Path(info.path), SessionRef(info.kernel, info.id), problems) if info.path else None
            )
            info = transcript.info if transcript else info
        ledger = self._journal.ledger(info.kernel, info.id, problems)
        return Located(_with_stated(info, ledger), transcript, ledger)

    def _reopen(self, ref: SessionRef, problems: Problems) -> Transcript | None:
        """The kernel that opened this file before gets the first try, which spares the others reading it."""
        assert ref.path
        if ref.kernel or ref.id or ref.path not in self._kernels:
            return None
        return _first_to_open(kernels_for(self._kernels[ref.path]), Path(ref.path), None, problems)

    def _without_file(self, ref: SessionRef) -> SessionInfo:
        """The kernel has deleted the file, or has not written it yet."""
        if ref.kernel and ref.id and (known := self._from_our_files(ref.kernel, ref.id)):
            return replace(known, path=ref.path if kernel_named(ref.kernel) else None)
        if stored := self._samples.of_transcript(ref.path or ""):
            return stored.info
        for candidate in self._discovery.journals():
            if (found := self._discovery.describe(candidate)) and found.info.path == ref.path:
                return found.info
        raise SidecarError("sessionNotFound", f"No session at {ref.path}: the file does not exist")

    def _by_id(self, kernel: str | None, session_id: str, cwd: str | None) -> SessionInfo:
        known = self._from_our_files(kernel, session_id) if kernel else None
        stated = (
            self._journal.ledger(kernel, session_id, Problems()).latest_stating("transcript")
            if kernel
            else None
        )
        if known and stated and os.path.exists(stated.transcript or ""):
            return known
        earlier = self._paths.get((kernel, session_id)) if kernel and not cwd else None
        if earlier and os.path.exists(earlier.path or ""):
            return earlier
        matches = self._transcripts_of(kernel, session_id)
        others = [known] if known else [] if kernel else self._recorded_under_any_kernel(session_id)
        matches += [info for info in others if all(info.kernel != match.kernel for match in matches)]
        if cwd and len(matches) > 1:
            here = comparable(cwd)
            matches = [
                info for info in matches if info.cwd and is_within(comparable(info.cwd), here)
            ] or matches
        if not matches:
            whose = f"{kernel} " if kernel else ""
            raise SidecarError("sessionNotFound", f"No {whose}session has the id {session_id!r}")
        if len(matches) > 1:
            choices = [{"kernel": info.kernel, "id": info.id, "path": info.path} for info in matches]
            places = ", ".join(info.path or f"the records of {info.kernel}" for info in matches)
            message = f"Several sessions have the id {session_id!r}; name one by its kernel or path: {places}"
            raise SidecarError("ambiguousSession", message, sessions=choices)
        self._paths[kernel, session_id] = matches[0]
        return matches[0]

    def _transcripts_of(self, kernel: str | None, session_id: str) -> list[SessionInfo]:
        matches: dict[str, SessionInfo] = {}
        for candidate in self._discovery.transcripts(None, kernel):
            assert isinstance(candidate.holder, Kernel)
            if not candidate.holder.may_hold(candidate.location, session_id):
                continue
            wanted = candidate.location._replace(session_id=session_id)
            found = self._discovery.describe(candidate._replace(location=wanted))
            if found and found.info.id == session_id:
                matches.setdefault(os.path.realpath(found.info.path or ""), found.info)
        return list(matches.values())

    def _recorded_under_any_kernel(self, session_id: str) -> list[SessionInfo]:
        described = map(
            self._discovery.describe, chain(self._discovery.journals(), self._discovery.remembered())
        )
        kernels = {found.info.kernel for found in described if found and found.info.id == session_id}
        return list(filter(None, (self._from_our_files(kernel, session_id) for kernel in sorted(kernels))))

    def _from_our_files(self, kernel: str, session_id: str) -> SessionInfo | None:
        ledger = self._journal.ledger(kernel, session_id, Problems())
        stored = self._samples.latest(kernel, session_id, Problems())
        if ledger.is_empty:
            return stored.info if stored else None
        stated = ledger.latest_stating("transcript") if kernel_named(kernel) else None
        info = stored.info if stored else SessionInfo(kernel, session_id)
        return replace(info, path=stated.transcript) if stated else info


def _open(path: Path, ref: SessionRef, problems: Problems) -> Transcript | None:
    """None if there is no such file, or if it belongs to an agent that only records."""
    if ref.kernel and not kernel_named(ref.kernel):
        return None
    transcript = _first_to_open(kernels_for(ref.kernel), path, ref.id, problems)
    if transcript is None and os.path.exists(path):
        transcript = _first_to_open(all_kernels(), path, ref.id, Problems()) if ref.kernel else None
        if transcript is None:
            with open_regular(path) as file:
                cause = "it is in no format that a known kernel writes" if file.read(1) else "it is empty"
            raise SidecarError("unreadableSession", f"{path} is not a session transcript: {cause}")
    if transcript and not (
        ref.kernel in (None, transcript.info.kernel) and ref.id in (None, transcript.info.id)
    ):
        transcript.close()
        raise _holds_another(path, ref, transcript.info)
    return transcript


def _first_to_open(
    kernels: Iterable[Kernel], path: Path, session_id: str | None, problems: Problems
) -> Transcript | None:
    for kernel in kernels:
        try:
            attempt = Problems()  # what a kernel makes of another's file is of no interest
            if transcript := kernel.open(path, session_id, attempt):
                problems.include(attempt)
                return transcript
        except SidecarError as error:
            if error.kind != "sessionNotFound" or os.path.exists(path):
                raise
    return None


def _holds_another(path: Path, ref: SessionRef, info: SessionInfo) -> SidecarError:
    expected = {"kernel": ref.kernel, "sessionId": ref.id}
    return SidecarError(
        "identityMismatch",
        f"{path} holds another session: {info.kernel} {info.id}",
        expected={field: value for field, value in expected.items() if value},
        actual={"kernel": info.kernel, "sessionId": info.id},
    )


def _with_stated(info: SessionInfo, ledger: Ledger) -> SessionInfo:
    """Fill in what only the records know."""
    cwd, parent = ledger.latest_stating("cwd"), ledger.latest_stating("parent_id")
    return replace(
        info,
        cwd=info.cwd or (cwd.cwd if cwd else None),
        parent_id=info.parent_id or (parent.parent_id if parent else None),
        # The latest run decides: a scripted session may be resumed by hand.
        headless=info.headless or bool(cwd and cwd.headless),
    )
