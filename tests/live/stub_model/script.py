"""What a test tells the stub to say, and what the stub tells the test that it heard."""

import itertools
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from tests.support.client import PATIENCE

_call_numbers = itertools.count(1)


@dataclass
class Call:
    name: str
    arguments: dict | str = field(default_factory=dict)  # Responses: a string makes it a custom tool call
    namespace: str | None = None  # Responses only
    id: str = field(default_factory=lambda: f"call_{next(_call_numbers):04}")


@dataclass(frozen=True)
class Usage:
    prompt: int  # all of the input, cached or not
    cached: int = 0
    cache_written: int = 0  # for an hour; only Anthropic reports it
    output: int = 7
    thinking: int = 0  # the part of `output` that was thought


@dataclass(frozen=True)
class Request:
    number: int  # from 1, in order of arrival
    api: str
    path: str
    headers: dict[str, str]  # with lower-case names
    body: dict = field(repr=False)
    model: str  # the one that was asked for
    answering_model: str
    usage: Usage  # what the stub reported, unless it answered with an error
    side: bool

    @property
    def response_id(self) -> str:
        prefixes = {"openai-chat": "chatcmpl-", "anthropic-messages": "msg_"}
        return f"{prefixes.get(self.api, 'resp_')}stub{self.number:04}"


@dataclass(eq=False)
class Reply:
    text: str = ""
    thinking: str = ""
    shows_thinking: bool = False
    calls: list[Call] = field(default_factory=list)
    items: list[dict] = field(default_factory=list)  # Responses only: further output items, sent as given
    error: int | None = None  # an HTTP status to fail with
    error_message: str = "The stub was told to fail."
    usage: Usage | None = None  # by default, figures that no other request has
    hold: Literal["before", "midway"] | None = None  # wait for release(): with nothing sent, or the content
    when: Callable[[Request], bool] | None = None  # which request it is for; by default any but a side call

    def __post_init__(self):
        self._request = None
        self._taken, self._released = threading.Event(), threading.Event()

    def request(self) -> Request:
        """Wait for the request that gets this reply."""
        assert self._taken.wait(PATIENCE), f"no request came for {self}"
        return self._request

    def release(self):
        self._released.set()

    def is_for(self, request: Request) -> bool:
        return self.when(request) if self.when else not request.side

    def give_to(self, request: Request):
        self._request = request
        self._taken.set()

    def pause_if_held(self, where: str):
        if self.hold == where:
            self._released.wait()


MIDWAY = object()  # in a stream of events, the place between the content and the close
