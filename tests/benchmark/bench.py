"""What the groups of measurements share: the sizes, the files and a way to start a server on them."""

import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.benchmark.conversation import Conversation
from tests.benchmark.writers import Writer
from tests.support.client import ANY_PUSH, PATIENCE, Client


class Plan(NamedTuple):
    small: float  # megabytes, like the next three
    medium: float
    large: float
    huge: float  # too much for the peers
    sessions: int
    turns: int
    rounds: int  # of a measurement that takes milliseconds
    starts: int  # of one that needs a new server

    @property
    def sizes(self) -> tuple[float, ...]:
        return self.small, self.medium, self.large, self.huge


FULL = Plan(1, 10, 100, 1000, sessions=5_000, turns=10_000, rounds=15, starts=5)
QUICK = Plan(1, 3, 10, 20, sessions=500, turns=1_000, rounds=3, starts=1)


class Bench:
    def __init__(self, plan: Plan, scratch: Path) -> None:
        self.plan, self._scratch = plan, scratch
        self._kept: dict[tuple[type[Writer], float], Conversation] = {}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def conversation(self, kind: type[Writer], megabytes: float) -> Conversation:
        """Large ones are used again, since the turns that a group adds hardly change their size."""
        if (kind, megabytes) in self._kept:
            return self._kept[kind, megabytes]
        conversation = Conversation(kind, self.new_folder(), self.new_folder())
        conversation.grow_to(megabytes)
        if megabytes >= self.plan.large:
            self._kept[kind, megabytes] = conversation
        return conversation

    def server(self, conversation: Conversation) -> Client:
        """A new server, in a new home that holds nothing but this session."""
        conversation.move_to(self.new_folder())
        server = Client(conversation.home, conversation.workspace)
        server.let_pass(ANY_PUSH)
        return server


def check_usage(usage: dict, conversation: Conversation) -> None:
    """A wrong answer could be as fast as it liked."""
    assert usage["sample"]["used"] == conversation.used, usage
    assert not usage["problems"], usage["problems"]


def settle(server: Client, conversation: Conversation) -> None:
    """Wait for the estimate that a server counts in the background, lest it slow what is timed next."""
    deadline = time.monotonic() + PATIENCE
    while server.usage(conversation.ref)["next"] is None:
        assert time.monotonic() < deadline, "the server never estimated the next request"
        time.sleep(0.03)
