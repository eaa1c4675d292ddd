"""`ctx-sidecar statusline`. Claude Code shows whatever it prints, so it never fails."""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ctx_sidecar.core.answers import SessionRef
from ctx_sidecar.core.display import NO_SESSION
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.loose import as_dict, decode_json
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.wording import one_line
from ctx_sidecar.kernels.claude_code import KERNEL
from ctx_sidecar.kernels.claude_code.status import NO_HISTORY, Frame, History, read_frame, states_for
from ctx_sidecar.kernels.claude_code.transcript import open_transcript
from ctx_sidecar.queries.sidecar import Sidecar

_OWN_COMMAND_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--hook", action="store_true", help="run as a Stop hook: record, and print nothing")
    mode.add_argument("--after", metavar="COMMAND", help="first show what this status-line command prints")


def run(arguments: argparse.Namespace) -> int:
    given = _standard_input()
    with _shown_first(arguments.after, given):
        try:
            line = _line(given, arguments.hook)
        except SidecarError as error:
            line = f"ctx-sidecar: {error}"
        except Exception as error:
            line = f"ctx-sidecar: failed with {type(error).__name__}"
    if not arguments.hook:
        sys.stdout.buffer.write(one_line(line, 200).encode() + b"\n")
    return 0


def _standard_input() -> bytes:
    try:
        return b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    except OSError:
        return b""


def _line(given: bytes, is_hook: bool) -> str:
    try:
        frame = read_frame(as_dict(decode_json(given)), os.environ)
    except ValueError:
        frame = None
    if frame is None:
        return "ctx-sidecar: expected Claude Code's status-line JSON on stdin"
    sidecar = Sidecar()
    with suppress(SidecarError):  # the figure is worth showing even where nothing can be stored
        _record(sidecar, frame, is_hook)
    if is_hook:
        return ""
    try:
        return sidecar.usage(SessionRef(KERNEL.name, frame.session_id, frame.transcript)).display.text
    except SidecarError as error:
        if error.kind != "sessionNotFound":
            raise
        return NO_SESSION.text


def _record(sidecar: Sidecar, frame: Frame, is_hook: bool) -> None:
    ledger = sidecar.library.journal.ledger(KERNEL.name, frame.session_id, Problems())
    with ExitStack() as stack:
        history = NO_HISTORY
        with suppress(SidecarError):  # the kernel makes the file only with the first prompt
            if frame.transcript and (transcript := open_transcript(Path(frame.transcript), None, Problems())):
                stack.callback(transcript.close)
                history = History(transcript.walk, transcript.has_exited())
        states = states_for(frame, history, ledger, time.time(), is_hook)
    if states:
        sidecar.record(list(states))


@contextmanager
def _shown_first(command: str | None, given: bytes) -> Iterator[None]:
    """Run the user's own status line meanwhile, with the same input, and then print what it printed."""
    if not command:
        yield
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        output = pool.submit(_output_of, command, given)
        yield
    if output.result().strip():
        sys.stdout.buffer.write(output.result().rstrip(b"\r\n") + b"\n")


def _output_of(command: str, given: bytes) -> bytes:
    import subprocess

    # Claude Code uses /bin/sh too, and on Windows the Git Bash that has started us.
    shell = os.environ.get("SHELL", "bash") if os.name == "nt" else "/bin/sh"
    try:
        return subprocess.run(
            [shell, "-c", command],
            input=given,
            stdout=subprocess.PIPE,
            timeout=_OWN_COMMAND_SECONDS,
            check=False,
        ).stdout
    except subprocess.TimeoutExpired as expired:
        return expired.stdout or b""
    except (OSError, ValueError):
        return b""
