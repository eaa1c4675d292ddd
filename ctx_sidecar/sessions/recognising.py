"""Opening a file as the transcript of whichever kernel wrote it."""

import os
from collections.abc import Iterable
from pathlib import Path

from ctx_sidecar.core.answers import SessionRef
from ctx_sidecar.core.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.jsonl import open_regular
from ctx_sidecar.kernels import all_kernels, kernel_named
from ctx_sidecar.kernels.base import Kernel, Transcript


class Recogniser:
    def __init__(self) -> None:
        self._writers: dict[str, Kernel] = {}

    def open(self, path: str, ref: SessionRef, problems: Problems) -> Transcript | None:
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
