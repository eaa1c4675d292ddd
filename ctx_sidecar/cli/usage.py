"""`ctx-sidecar usage`."""

import argparse

from ctx_sidecar.cli.arguments import print_json
from ctx_sidecar.cli.target import Target, add_target
from ctx_sidecar.core.text.display import next_request_line
from ctx_sidecar.view.dispatch import usage_with_next

add_arguments = add_target


def run(arguments: argparse.Namespace) -> int:
    target = Target(arguments)
    target.sidecar.settings_file.choose_words()
    usage = usage_with_next(target.sidecar, target.session)
    if arguments.json:
        print_json(usage)
        return 0
    lines = usage.display.tooltip.split("\n")
    if usage.next and (estimate := next_request_line(usage.next.used)) not in lines:
        lines.insert(2 if usage.stale_reasons else 1, estimate)
    print(usage.display.text, *lines, sep="\n  ")
    return 0
