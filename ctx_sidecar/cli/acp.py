"""`ctx-sidecar acp -- AGENT...`."""

import argparse
import sys

from ctx_sidecar.acp.clerk import Clerk
from ctx_sidecar.acp.relay import Relay
from ctx_sidecar.acp.tap import Tap
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.files.reading import reason
from ctx_sidecar.log import log_to_stderr

# As a shell has them.
_NOT_FOUND, _NOT_RUNNABLE = 127, 126


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--kernel NAME] -- AGENT..."
    parser.add_argument(
        "--kernel", metavar="NAME", help="whose sessions these are; by default the agent says"
    )
    parser.add_argument("agent", nargs=argparse.REMAINDER, metavar="AGENT", help="the command that starts it")


def run(arguments: argparse.Namespace) -> int:
    command = arguments.agent[arguments.agent[:1] == ["--"] :]
    if not command:
        raise SidecarError("invalidParams", "Name the agent to run, as in: ctx-sidecar acp -- opencode acp")
    log_to_stderr()
    try:
        relay = Relay(command)
    except OSError as error:
        print(one_line(f"ctx-sidecar: Cannot start {command[0]}: {reason(error)}"), file=sys.stderr)
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
    clerk = Clerk()
    tap = Tap(command, arguments.kernel, clerk, relay.editor.write)
    return relay.run(tap.from_editor, tap.from_agent, clerk.catch_up)
