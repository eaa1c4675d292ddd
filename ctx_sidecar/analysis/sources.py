"""A request's parts, summed by who put them there: a tool, a server, a skill or a file."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from ctx_sidecar.analysis.parts import size_of
from ctx_sidecar.core.prompt.counted import Cohort, CountedRequest, PartWithBlock
from ctx_sidecar.core.prompt.labels import short_path
from ctx_sidecar.core.text.wording import one_line, plural
from ctx_sidecar.protocol.base import Category

_GROUP_NAMES = {
    "user messages": "your messages",
    "replies": "the model's replies",
    "reminders": "the kernel's reminders",
}
_SUBJECT_NOUNS = {"file": "file", "command": "command", "pattern": "search", "url": "page"}


class SourceName(NamedTuple):
    category: Category
    fixed: bool
    label: str

    @property
    def id(self) -> str:
        return f"{self.category}/{'fixed' if self.fixed else 'piled'}/{self.label}"


class SourceGroup(Struct, frozen=True):
    name: SourceName
    pieces: list[PartWithBlock]

    @property
    def detail(self) -> str:
        """For example "in 61 files". Empty where there is only one of it."""
        subjects = {block.subject for part, block in self.pieces if not part.maybe_gone}
        kinds = {subject.kind if subject else "other" for subject in subjects}
        if len(kinds) == 1 and (noun := _SUBJECT_NOUNS.get(kinds.pop())):
            return f"in {plural(len(subjects), noun)}"
        held = [part.tool_call_id for part, _ in self.pieces if not part.maybe_gone]
        calls = set(held)
        count, noun = (len(held), "part") if None in calls else (len(calls), "call")
        return f"in {plural(count, noun)}" if count > 1 else ""


def source_of(piece: PartWithBlock, workspace: str | None) -> SourceName:
    part, block = piece
    name = one_line(short_path(part.group, workspace), 120)
    traffic = "calls to" if part.kind == "toolCall" else "results of"
    if block.purpose == "instructionFile":
        label = f"instruction file {name}"
    elif block.purpose == "skillListing":
        label = name if part.group == "skill listing" else f"listing of skill {name}"
    elif part.category == "skills":
        label = f"skill {name}"
    elif part.category == "connectors":
        label = f"{'definitions of' if part.fixed else traffic} connector {name}"
    elif part.category == "tools":
        label = f"definition of {name}" if part.kind == "definition" else name
    elif part.kind in ("toolCall", "toolResult"):
        label = f"{traffic} {name}"
    elif part.kind == "file":
        label = f"file {one_line(part.label, 120)}"
    else:
        label = _GROUP_NAMES.get(part.group, name)
    return SourceName(part.category, part.fixed, label)


def by_source(request: CountedRequest) -> list[SourceGroup]:
    """The largest first."""
    return grouped(request.cohorts, lambda piece: source_of(piece, request.workspace))


def by_broad_source(request: CountedRequest) -> list[SourceGroup]:
    """Like `by_source`, but what comes in dozens of small pieces counts as one source."""

    def broad_source(piece: PartWithBlock) -> SourceName:
        name = source_of(piece, request.workspace)
        if piece.block.purpose == "skillListing":
            return name._replace(label="the skill listing")
        if name.category == "tools":
            return name._replace(label="tool definitions")
        is_attached = piece.part.kind == "file" and name.category == "conversation"
        return name._replace(label="attached files") if is_attached else name

    return grouped(request.cohorts, broad_source)


def grouped(cohorts: list[Cohort], name_of: Callable[[PartWithBlock], SourceName]) -> list[SourceGroup]:
    groups: dict[SourceName, list[PartWithBlock]] = {}
    for cohort in cohorts:
        groups.setdefault(name_of(cohort.first), []).extend(cohort.pieces)
    found = [SourceGroup(name, members) for name, members in groups.items()]
    return sorted(found, key=lambda group: -size_of(group.pieces))
