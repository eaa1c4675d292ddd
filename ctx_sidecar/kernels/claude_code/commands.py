"""The shell commands by which Claude Code's settings call us."""

import os
import re
import shlex
import sys
import sysconfig
from pathlib import Path

HOOK_FLAG = "--hook"
AFTER_FLAG = "--after"
HOME_VARIABLE = "CTX_SIDECAR_HOME"
_PROGRAM = re.compile(r"(?:.*/)?ctx-sidecar(?:\.exe)?|ctx_sidecar", re.S)
_MENTION = re.compile(r"ctx[-_]sidecar(?:\.exe)?['\"]? +statusline\b")


def our_command(data_folder: Path | None, *arguments: str) -> str:
    """It names the program in full, since an editor's PATH is seldom the shell's.

    The kernel runs it with a POSIX shell, which on Windows is Git's.
    """
    home = [f"{HOME_VARIABLE}={shlex.quote(data_folder.as_posix())}"] if data_folder else []
    return " ".join([*home, shlex.join([*_program(), "statusline", *arguments])])


def our_arguments(command: object) -> list[str] | None:
    """What follows `statusline`, if this is a command that `our_command` could have made."""
    try:
        words = shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return None
    if words and words[0].startswith(f"{HOME_VARIABLE}="):
        del words[0]
    if words[1:3] == ["-P", "-m"]:
        del words[:3]
    if len(words) < 2 or not _PROGRAM.fullmatch(words[0]) or words[1] != "statusline":
        return None
    arguments = words[2:]
    is_known = arguments in ([], [HOOK_FLAG]) or (len(arguments) == 2 and arguments[0] == AFTER_FLAG)
    return arguments if is_known else None


def shown(command: object, stand_in: str) -> str:
    """The command, with `stand_in` in the place of whatever the user wrote."""
    match our_arguments(command):
        case None:
            return stand_in
        case [_, _]:
            return f"{str(command).partition(AFTER_FLAG)[0]}{AFTER_FLAG} {stand_in}"
    return str(command)


def calls_us(command: object) -> bool:
    """True also where the user has built us into a command of their own."""
    return isinstance(command, str) and _MENTION.search(command) is not None


def _program() -> list[str]:
    script = Path(sysconfig.get_path("scripts"), "ctx-sidecar.exe" if os.name == "nt" else "ctx-sidecar")
    if script.is_file():
        return [script.as_posix()]
    # Without -P, Python would import from the project that the kernel runs in.
    return [Path(sys.executable).as_posix(), "-P", "-m", "ctx_sidecar"]
