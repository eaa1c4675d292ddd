"""`ctx-sidecar setup`."""

import argparse

from ctx_sidecar.cli.arguments import open_sidecar
from ctx_sidecar.core.wording import one_line
from ctx_sidecar.kernels import NAMES, title_of
from ctx_sidecar.queries.setup import SetupParams, setup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kernel", choices=NAMES)
    parser.add_argument("--dry-run", action="store_true", help="show what would change, and change nothing")
    parser.add_argument("--remove", action="store_true", help="undo the setup")


def run(arguments: argparse.Namespace) -> int:
    changes = setup(
        open_sidecar(), SetupParams(arguments.kernel, arguments.dry_run, arguments.remove)
    ).changes
    title = title_of(arguments.kernel)
    if not changes:
        print(f"Nothing to do: {title} is {'not' if arguments.remove else 'already'} set up.")
        return 0
    for change in changes:
        print(f"{'Would' if arguments.dry_run else 'Done:'} {change.summary}: {one_line(change.path)}")
    if not arguments.dry_run:
        print(f"This takes effect when {title} next starts.")
    return 0
