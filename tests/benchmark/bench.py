"""What the groups of measurements share: the sizes, the files and a way to start a server on them."""

import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.benchmark.conversation import Conversation
from tests.benchmark.writers import WRITERS, ClaudeWriter, Writer
from tests.support.client import ANY_PUSH, PATIENCE, Client

CASES = [(kind, has_journal) for kind in WRITERS for has_journal in (False, True)]
LONG_PATIENCE = 180  # seconds


class Plan(NamedTuple):
    small: float  # megabytes, like the next three
    medium: float
    large: float
    huge: float  # too much for the peers
    sessions: int
    turns: int
    rounds: int  # of a measurement that takes milliseconds
    starts: int  # of one that needs a new server
    requests: int  # in one huge context
    screenshots: int
    overview_sessions: int  # which share the huge size

    @property
    def sizes(self) -> tuple[float, ...]:
        return self.small, self.medium, self.large, self.huge

    def sizes_of(self, kind: type[Writer]) -> tuple[float, ...]:
        """The huge file takes long to write, so only Claude Code has one."""
        return self.sizes if kind is ClaudeWriter else self.sizes[:-1]


FULL = Plan(
    1,
    10,
    100,
    1000,
    sessions=5_000,
    turns=10_000,
    rounds=15,
    starts=5,
    requests=2_000,
    screenshots=100,
    overview_sessions=500,
)
QUICK = Plan(
    1,
    3,
    10,
    20,
    sessions=500,
    turns=1_000,
    rounds=3,
    starts=1,
    requests=200,
    screenshots=10,
    overview_sessions=30,
)


class Bench:
    def __init__(self, plan: Plan, scratch: Path) -> None:
        self.plan, self._scratch = plan, scratch
        self._kept: dict[tuple[type[Writer], float], Conversation] = {}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def new_conversation(self, kind: type[Writer], is_recorded: bool = True) -> Conversation:
        return Conversation(kind, self.new_folder(), self.new_folder(), is_recorded=is_recorded)

    def conversation(self, kind: type[Writer], megabytes: float) -> Conversation:
        """Large ones are used again, since the turns that a group adds hardly change their size."""
        if (kind, megabytes) in self._kept:
            return self._kept[kind, megabytes]
        conversation = self.new_conversation(kind, is_recorded=megabytes < self.plan.huge)
        conversation.grow_to(megabytes)
        if megabytes >= self.plan.large:
            self._kept[kind, megabytes] = conversation
        return conversation

    def server(
        self, conversation: Conversation, has_journal: bool = False, data_folder: Path | None = None
    ) -> Client:
        """A new server, in a home that holds only this session, and by default with a new data folder."""
        conversation.use_data_folder(data_folder or self.new_folder(), has_journal)
        server = Client(conversation.home, conversation.workspace, **conversation.variables)
        server.let_pass(ANY_PUSH)
        return server


def titled(kind: type[Writer], has_journal: bool) -> str:
    return f"{kind.title}, {'with a journal' if has_journal else 'no journal'}"


def check_usage(usage: dict, conversation: Conversation) -> None:
    """A wrong answer could be as fast as it liked."""
    assert usage["sample"]["used"] == conversation.used, usage
    assert not usage["problems"], usage["problems"]


def check_near(counted: int, reported: int) -> None:
    """The made-up provider goes by characters, so its figure is only near ours."""
    assert 0.8 < counted / reported < 1.2, (counted, reported)


def check_panel(panel: dict, conversation: Conversation) -> None:
    assert not panel["problems"], panel["problems"]
    assert panel["chart"]["points"][-1]["input"] == conversation.used, panel["chart"]["points"][-1]
    assert panel["columns"][0]["summary"].startswith(f"{conversation.used:,} "), panel["columns"][0]


def pushed_next(server: Client, conversation: Conversation) -> int:
    """Wait for `next` as a subscriber does, which unlike `settle` costs the server nothing, and return it."""
    while True:
        usage = server.changes.get(timeout=PATIENCE)["usage"]
        if usage["next"] and usage["sample"]["used"] == conversation.used:
            return usage["next"]["used"]


def long_result(server: Client, request: int) -> dict:
    """The result of the one open request, which may take longer than a client waits by itself."""
    server.replies.put(server.replies.get(timeout=LONG_PATIENCE))
    return server.result(request)


def settle(server: Client, conversation: Conversation) -> None:
    """Wait for the estimate that a server counts in the background, lest it slow what is timed next."""
    deadline = time.monotonic() + PATIENCE
    while server.usage(conversation.ref)["next"] is None:
        assert time.monotonic() < deadline, "the server never estimated the next request"
        time.sleep(0.03)
