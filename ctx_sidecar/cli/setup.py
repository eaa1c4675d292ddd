"""`ctx-sidecar setup`."""

import argparse
from difflib import unified_diff

from ctx_sidecar.cli.arguments import open_sidecar
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.kernels import NAMES, title_of
from ctx_sidecar.kernels.base import FileChange, SharedFileChange
from ctx_sidecar.methods.setup import run_setup
from ctx_sidecar.protocol.setup import SetupParams

_MOST_LINES = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kernel", choices=NAMES)
    parser.add_argument("--dry-run", action="store_true", help="show the changes as a diff, and make none")
    parser.add_argument("--remove", action="store_true", help="undo the setup")


def run(arguments: argparse.Namespace) -> int:
    changes = run_setup(open_sidecar(), SetupParams(arguments.kernel, arguments.dry_run, arguments.remove))
    title = title_of(arguments.kernel)
    if not changes:
        print(f"Nothing to do: {title} is {'not' if arguments.remove else 'already'} set up.")
        return 0
    for change in changes:
        action = f"Would {change.summary}" if arguments.dry_run else _as_done(change.summary)
        print(f"{action}: {one_line(str(change.path))}")
        for line in _diff(change) if arguments.dry_run else ():
            print(one_line(line, 1000))
    if not arguments.dry_run:
        print(f"This takes effect when {title} next starts.")
    return 0


def _as_done(summary: str) -> str:
    """Summaries open with a regular verb: "add the hook" becomes "Added the hook"."""
    verb, _, rest = summary.partition(" ")
    return f"{verb.capitalize().removesuffix('e')}ed {rest}"


def _diff(change: FileChange) -> list[str]:
    """Only the lines that change. Their neighbours are not ours to show."""
    if isinstance(change, SharedFileChange):
        before, after = change.outline_before, change.outline_after
    else:
        found = change.path.read_bytes() if change.path.is_file() else b""
        before, after = (
            each.decode(errors="replace").splitlines() for each in (found, change.content or b"")
        )
    hunks = list(unified_diff(before, after, n=0))[2:]
    lines = [line for line in hunks if not line.startswith("@@")]
    left_out = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], f"... and {left_out} more lines"] if left_out > 1 else lines
