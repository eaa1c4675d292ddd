"""The shell commands by which Claude Code's settings call us."""

import os
import re
import shlex
import sysconfig
from pathlib import Path
from urllib.parse import quote_plus, unquote_plus

from ctx_sidecar.files.data_folder import HOME_VARIABLE
from ctx_sidecar.files.own_program import IS_FROZEN, own_command

HOOK_FLAG = "--hook"
AFTER_FLAG = "--after"
_ENCODED_AFTER = "--after-encoded="
_FOLDER_FLAG = "--data-folder"
_OWN_COMMAND = "<your own command>"
_IS_WINDOWS = os.name == "nt"
_PROGRAM = re.compile(r"(?:.*/)?ctx-sidecar(?:\.exe)?|ctx_sidecar", re.S)
_MENTION = re.compile(r"ctx[-_]sidecar(?:\.exe)?['\"]? +statusline\b")
# PowerShell takes the typographic apostrophes for quotes too.
_NEEDS_QUOTES = re.compile(r"(['\u2018-\u201b])|[^\w/:.+=%'\u2018-\u201b-]+")


def our_command(data_folder: Path | None, *arguments: str) -> str:
    """It names the program in full, since an editor's PATH is seldom the shell's."""
    if _IS_WINDOWS:
        return _for_both_shells(data_folder, arguments)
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
    arguments = words[4:] if words[2:3] == [_FOLDER_FLAG] else words[2:]
    if len(arguments) == 1 and arguments[0].startswith(_ENCODED_AFTER):
        return [AFTER_FLAG, unquote_plus(arguments[0].removeprefix(_ENCODED_AFTER))]
    is_known = arguments in ([], [HOOK_FLAG]) or (len(arguments) == 2 and arguments[0] == AFTER_FLAG)
    return arguments if is_known else None


def shown(command: object) -> str:
    """The command, with a stand-in in the place of whatever the user wrote."""
    match our_arguments(command):
        case None:
            return _OWN_COMMAND
        case [_, _]:
            return f"{str(command).partition(AFTER_FLAG)[0]}{AFTER_FLAG} {_OWN_COMMAND}"
    return str(command)


def calls_us(command: object) -> bool:
    """True also where the user has built us into a command of their own."""
    return isinstance(command, str) and _MENTION.search(command) is not None


def _for_both_shells(data_folder: Path | None, arguments: tuple[str, ...]) -> str:
    """A command that reads the same in Git Bash and in PowerShell, either of which Windows may use.

    PowerShell takes a word that opens with a quote for a string, so quotes go only inside words. The user's
    command is encoded, since PowerShell 5 drops the quotes in an argument and Git Bash rewrites its paths.
    """
    if arguments[:1] == (AFTER_FLAG,):
        arguments = (_ENCODED_AFTER + quote_plus(arguments[1], errors="replace"),)
    folder = [_FOLDER_FLAG, data_folder.as_posix()] if data_folder else []
    words = [*_program(), "statusline", *folder, *arguments]
    return " ".join(_NEEDS_QUOTES.sub(_quoted, word) for word in words)


def _quoted(found: re.Match[str]) -> str:
    return f'"{found[0]}"' if found[1] else f"'{found[0]}'"


def _program() -> list[str]:
    script = Path(sysconfig.get_path("scripts"), "ctx-sidecar.exe" if os.name == "nt" else "ctx-sidecar")
    if script.is_file() and not IS_FROZEN:
        return [script.as_posix()]
    program, *arguments = own_command()
    return [Path(program).as_posix(), *arguments]
