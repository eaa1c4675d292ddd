"""All that `watch` shows at one moment."""

from typing import Literal, NamedTuple

from ctx_sidecar.protocol.base import Problem
from ctx_sidecar.protocol.report import Sum
from ctx_sidecar.protocol.sessions import SessionSummary
from ctx_sidecar.protocol.usage import Usage


class Watched(NamedTuple):
    row: SessionSummary  # with the figure of `usage`
    usage: Usage
    has_own_title: bool  # if not, any title was made from a prompt
    is_followed: bool


class Filling(NamedTuple):
    """What fills the followed session. While that is being counted, the sources are the previous count's."""

    request: Literal["answered", "next"]
    is_counting: bool
    sources: list[Sum]
    failure: str | None = None


class Scene(NamedTuple):
    folder: str | None  # None for the whole machine
    sessions: list[Watched]  # each followed by its subagents
    filling: Filling | None
    problems: list[Problem]  # those of the listing

    @property
    def followed(self) -> Watched | None:
        return next((each for each in self.sessions if each.is_followed), None)
