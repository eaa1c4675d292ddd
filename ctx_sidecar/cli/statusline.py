"""`ctx-sidecar statusline`. Claude Code shows whatever it prints, so it never fails."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import as_dict, decode_json
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.text.display import no_session
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.files.data_folder import HOME_VARIABLE
from ctx_sidecar.kernels.claude_code import KERNEL
from ctx_sidecar.kernels.claude_code.status import NO_FACTS, Frame, TranscriptFacts, read_frame, states_for
from ctx_sidecar.kernels.claude_code.transcript import open_transcript
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.protocol.usage import Display, Level
from ctx_sidecar.sidecar import Sidecar

if TYPE_CHECKING:
    import argparse

_OWN_COMMAND_SECONDS = 10
# A mark, for where there is no colour, and the terminal's code for yellow or red.
_SIGNS: dict[Level, tuple[str, int]] = {"warning": ("!", 33), "critical": ("!!", 31)}


def add_arguments(parser: "argparse.ArgumentParser") -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--hook", action="store_true", help="run as a Stop hook: record, and print nothing")
    mode.add_argument("--after", metavar="COMMAND", help="first show what this status-line command prints")
    mode.add_argument(
        "--after-encoded", dest="after", type=_decoded, metavar="COMMAND", help="the same, URL-encoded"
    )
    parser.add_argument("--data-folder", metavar="FOLDER", help=f"stands for {HOME_VARIABLE}")


def _decoded(command: str) -> str:
    from urllib.parse import unquote_plus

    return unquote_plus(command)


def run(arguments: "argparse.Namespace") -> int:
    return _refresh(arguments.hook, arguments.after, arguments.data_folder)


def run_as_installed(words: list[str]) -> int | None:
    """Runs the forms that `setup` writes, without argparse, which takes a tenth of a refresh. Else None."""
    data_folder = None
    match words:
        case ["--data-folder", folder, *rest] if not folder.startswith("-"):
            data_folder, words = folder, rest
    match words:
        case [] | ["--hook"]:
            return _refresh(bool(words), None, data_folder)
        case ["--after" | "--after-encoded" as flag, command] if not command.startswith("-"):
            return _refresh(False, command if flag == "--after" else _decoded(command), data_folder)
    return None


def _refresh(is_hook: bool, after: str | None, data_folder: str | None) -> int:
    if data_folder:
        os.environ[HOME_VARIABLE] = data_folder
    given = _standard_input()
    with _shown_first(after, given):
        try:
            line = _line(given, is_hook)
        except SidecarError as error:
            line = one_line(f"ctx-sidecar: {error}", 200)
        except Exception as error:
            line = f"ctx-sidecar: failed with {type(error).__name__}"
    if not is_hook:
        sys.stdout.buffer.write(line.encode() + b"\n")
    return 0


def _standard_input() -> bytes:
    try:
        return b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    except OSError:
        return b""


def _line(given: bytes, is_hook: bool) -> str:
    sidecar = Sidecar()
    sidecar.settings_file.choose_words()
    sidecar.library.seeks_damage = False  # such damage changes no figure, and problems are not printed
    try:
        frame = read_frame(as_dict(decode_json(given)), sidecar.environment)
    except ValueError:
        frame = None
    if frame is None:
        return "ctx-sidecar: expected Claude Code's status-line JSON on stdin"
    with suppress(SidecarError):  # the figure is worth showing even where nothing can be stored
        _record(sidecar, frame, is_hook)
    if is_hook:
        return ""
    try:
        return _with_level(sidecar.usage(SessionRef(KERNEL.name, frame.session_id, frame.transcript)).display)
    except SidecarError as error:
        if error.kind != "sessionNotFound":
            raise
        return no_session().text


def _with_level(display: Display) -> str:
    if display.level not in _SIGNS:
        return display.text
    mark, colour = _SIGNS[display.level]
    line = f"{display.text} {mark}"
    return line if os.environ.get("NO_COLOR") else f"\x1b[{colour}m{line}\x1b[0m"


def _record(sidecar: Sidecar, frame: Frame, is_hook: bool) -> None:
    records = sidecar.library.journal.records(KERNEL.name, frame.session_id, Problems())
    with ExitStack() as stack:
        history = NO_FACTS
        with suppress(SidecarError):  # the kernel makes the file only with the first prompt
            if frame.transcript and (transcript := open_transcript(Path(frame.transcript), None, Problems())):
                stack.callback(transcript.close)
                history = TranscriptFacts(transcript.walk, transcript.has_exited(), transcript.info.version)
        states = states_for(frame, history, records, time.time(), is_hook)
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

    shell = _shell()
    try:
        return subprocess.run(
            [*shell, command],
            input=given,
            stdout=subprocess.PIPE,
            timeout=_OWN_COMMAND_SECONDS,
            check=False,
        ).stdout
    except subprocess.TimeoutExpired as expired:
        return expired.stdout or b""
    except (OSError, ValueError):
        return one_line(f"ctx-sidecar: cannot start {shell[0]} for your own status line").encode()


def _shell() -> list[str]:
    """The one that Claude Code uses: on Windows, Git Bash if that has started us, and else PowerShell."""
    if os.name != "nt":
        return ["/bin/sh", "-c"]
    if "SHELL" in os.environ or "MSYSTEM" in os.environ:
        return [os.environ.get("SHELL", "bash"), "-c"]
    from shutil import which

    return ["pwsh" if which("pwsh") else "powershell", "-NoProfile", "-NonInteractive", "-Command"]
