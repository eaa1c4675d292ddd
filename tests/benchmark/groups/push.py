"""From a write on disk to `context/didChange`, for an editor that follows its workspace."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from select import select

from tests.benchmark.bench import Bench, check_usage, settle
from tests.benchmark.figures import Row, Times, size, within
from tests.benchmark.floors import floor
from tests.benchmark.writers import WRITERS


def measure(bench: Bench) -> Iterator[Row]:
    rng = Random(0)
    for kind in WRITERS:
        session, times = bench.conversation(kind, bench.plan.large), Times()
        with bench.server(session) as server, _bare_loop(bench.new_folder()) as write_and_hear:
            server.ask("context/subscribe")
            for _ in range(bench.plan.rounds):
                settle(server, session)
                session.prepare_turn()
                time.sleep(
                    rng.uniform(0.03, 0.05)
                )  # both look every 20 ms; a write may fall anywhere in that
                with times.of("floor"):
                    write_and_hear()
                time.sleep(rng.uniform(0.03, 0.05))
                with times.of("ours"):
                    session.writer.flush()
                    change = server.change("sample")
                check_usage(change["usage"], session)
        what = f"Write to `didChange`, {size(bench.plan.large)}, {kind.title}"
        yield within(1.5, what, "a bare watchfiles loop", times["ours"], times["floor"])


@contextmanager
def _bare_loop(folder: Path) -> Iterator[Callable[[], None]]:
    def write() -> None:
        with (folder / "session.jsonl").open("ab") as file:
            file.write(b"{}\n")

    def write_and_hear() -> None:
        write()
        loop.stdout.readline()

    with subprocess.Popen([*floor("watch_loop"), folder], stdout=subprocess.PIPE, bufsize=0) as loop:
        try:
            while not select([loop.stdout], [], [], 0.5)[0]:  # until it is listening
                write()
            loop.stdout.readline()
            yield write_and_hear
        finally:
            loop.kill()
