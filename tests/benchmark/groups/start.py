"""From starting the process to the workspace's first usage, with many sessions on disk."""

from collections.abc import Iterator

from tests.benchmark.bench import Bench, check_usage
from tests.benchmark.conversation import Conversation
from tests.benchmark.figures import Row, Times, within
from tests.benchmark.floors import floor
from tests.benchmark.writers import WRITERS, Writer
from tests.support.client import Client

_PROJECTS = 100


def measure(bench: Bench) -> Iterator[Row]:
    for kind in WRITERS:
        session, times = _many_sessions(bench, kind), Times()
        for _ in range(bench.plan.starts):
            with times.of("floor"):
                server = Client(bench.new_folder(), command=floor("pygls_server"))
            server.close()
            session.use_data_folder(bench.new_folder())
            check_usage(_first_usage(session, session.workspace, times, "some"), session)
            session.use_data_folder(bench.new_folder())
            assert _first_usage(session, bench.new_folder(), times, "none")["status"] == "none"
        what = f"Start to first usage, {bench.plan.sessions:,} sessions, {kind.title}"
        yield within(1.3, what, "a bare pygls server", times["some"], times["floor"])
        yield within(
            1.3, f"{what}, none in the workspace", "a bare pygls server", times["none"], times["floor"]
        )


def _first_usage(session: Conversation, workspace, times: Times, key: str) -> dict:
    with times.of(key):
        server = Client(session.home, workspace, **session.variables)
        usage = server.usage()
    server.close()
    return usage


def _many_sessions(bench: Bench, kind: type[Writer]) -> Conversation:
    """Returns the newest session of the project that has rested longest."""
    home, projects = bench.new_folder(), [bench.new_folder() for _ in range(_PROJECTS)]
    for number in range(bench.plan.sessions):
        session = Conversation(kind, home, projects[number % _PROJECTS], number)
        session.turn()
        if session.workspace == projects[0]:
            wanted = session
    return wanted
