"""`ctx-sidecar usage`."""

import argparse

from ctx_sidecar.cli.arguments import add_json, add_session, open_sidecar, print_json, session_ref


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_session(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    with open_sidecar().inspect(session_ref(arguments.session, arguments.kernel)) as inspection:
        usage = inspection.usage
    if arguments.json:
        print_json(usage)
    else:
        print(usage.display.text)
        print(*(f"  {line}" for line in usage.display.tooltip.split("\n")), sep="\n")
    return 0
