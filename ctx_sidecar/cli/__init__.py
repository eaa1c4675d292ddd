"""The command line. Each command is a module with `add_arguments` and `run`, imported only when it is run."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from ctx_sidecar._version import __version__
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.text.wording import one_line

if TYPE_CHECKING:
    import argparse

COMMANDS = {
    "usage": "show how full the context is",
    "watch": "show the active sessions, live",
    "report": "show what fills it",
    "timeline": "show how it grew, and what it cost",
    "diff": "compare two requests",
    "find": "tell whether a file or phrase is in the context",
    "check": "fail when a budget is passed, for CI",
    "sessions": "list a folder's sessions",
    "overview": "show what many sessions paid for, and what would save the most",
    "setup": "let a kernel record what its transcript leaves out",
    "doctor": "show what was found, what is captured and what to do next",
    "forget": "remove stored data",
    "demo": "play a sample session through the server",
    "acp": "run an Agent Client Protocol agent, and add /ctx to it",
    "serve": "run the language server on stdio",
    "schema": "print the protocol's JSON Schema",
    "statusline": "print the figure as Claude Code's status line",
}
FAILED = 2  # as for a mistake in the arguments; 1 is left for a command's own "no"


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # On Windows a pipe would get the ANSI code page, which lacks most characters.
    encoding = "utf-8" if os.name == "nt" and "PYTHONIOENCODING" not in os.environ else None
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding=encoding, errors="replace")
    try:
        status = _run(words)
        sys.stdout.flush()
    except SidecarError as error:
        print(f"ctx-sidecar: {one_line(str(error), 2000)}", file=sys.stderr)
        return FAILED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    return status


def _run(words: list[str]) -> int:
    if words[:1] == ["statusline"]:
        from ctx_sidecar.cli.statusline import run_as_installed

        if (status := run_as_installed(words[1:])) is not None:
            return status
    parser = _parser(words[0] if words else None)
    arguments = parser.parse_args(words)
    if arguments.command is None:
        parser.print_help()
        return 0
    return int(arguments.run(arguments))


def _parser(chosen: str | None) -> "argparse.ArgumentParser":
    import argparse

    parser = argparse.ArgumentParser(
        prog="ctx-sidecar",
        description="How full a coding agent's context is, and what fills it.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"ctx-sidecar {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name in [chosen] if chosen in COMMANDS else COMMANDS:
        summary = COMMANDS[name]
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )
        if name == chosen:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
