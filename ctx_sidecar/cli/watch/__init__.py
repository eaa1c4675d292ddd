"""`ctx-sidecar watch`: `board.py` keeps what is shown up to date, and an output draws it."""

import argparse
import asyncio
import os
import select
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import NoReturn

from ctx_sidecar.cli.arguments import open_sidecar
from ctx_sidecar.cli.screen import TextConsole
from ctx_sidecar.cli.watch.board import Board
from ctx_sidecar.cli.watch.outputs import JsonLines, PlainFrames
from ctx_sidecar.cli.watch.pane import Pane
from ctx_sidecar.cli.watch.scene import Scene
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.sidecar import Sidecar

_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("folder", nargs="?", metavar="FOLDER", help="whose sessions to show (default: here)")
    where.add_argument("--all", action="store_true", help="show the active sessions of every folder")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each change")
    parser.add_argument(
        "--prompt-titles",
        action="store_true",
        help="with --json, title a session that has no title by its first prompt, as the screen does",
    )


def run(arguments: argparse.Namespace) -> NoReturn:
    if arguments.folder and not os.path.isdir(arguments.folder):
        raise SidecarError("invalidParams", f"{arguments.folder} is not a folder")
    sidecar, loop = open_sidecar(arguments.folder or "."), asyncio.new_event_loop()
    for name in _ENDING_SIGNALS:
        # One that is ignored, as under `nohup`, stays so.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    with ExitStack() as cleanup:
        try:
            status = loop.run_until_complete(_watch(sidecar, arguments, cleanup))
        except SystemExit as ending:
            status = int(ending.code or 0)
    os._exit(status)  # the threads that wait for files cannot be joined


async def _watch(sidecar: Sidecar, arguments: argparse.Namespace, cleanup: ExitStack) -> int:
    loop = asyncio.get_running_loop()
    ended: asyncio.Future[int] = loop.create_future()

    def end() -> None:
        with suppress(asyncio.InvalidStateError):
            ended.set_result(0)

    def fail(_: object, context: dict[str, object]) -> None:
        """A view that has stopped following must not stay on the screen."""
        if isinstance(fault := context.get("exception"), BrokenPipeError):
            end()
        elif isinstance(fault, Exception) and not ended.done():
            ended.set_exception(fault)

    loop.set_exception_handler(fail)
    _when_nobody_reads(lambda: loop.call_soon_threadsafe(end))
    show = _output(arguments, cleanup, end)
    folder = None if arguments.all else sidecar.workspace
    cleanup.enter_context(closing(Board(sidecar, folder, show, with_filling=not arguments.json)))
    return await ended


def _output(
    arguments: argparse.Namespace, cleanup: ExitStack, end: Callable[[], None]
) -> Callable[[Scene], None]:
    if arguments.json:
        return JsonLines(arguments.prompt_titles).show
    console = TextConsole()
    if sys.stdout.isatty() and not (console.is_dumb_terminal or console.legacy_windows):
        pane = cleanup.enter_context(closing(Pane(console, end)))
        pane.open()
        return pane.show
    return PlainFrames(console).show


def _when_nobody_reads(act: Callable[[], object]) -> None:
    """A write would tell, but the next change may be hours away. Where `poll` is silent, only that does."""
    if sys.platform == "win32":
        return

    def wait() -> None:
        output = select.poll()
        output.register(sys.stdout, 0)
        if output.poll()[0][1] & (select.POLLERR | select.POLLHUP):
            act()

    threading.Thread(target=wait, name="output", daemon=True).start()
