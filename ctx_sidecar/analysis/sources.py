"""A request's parts, summed by who put them there: a tool, a server, a skill or a file."""

from collections.abc import Callable
from itertools import chain, starmap
from typing import NamedTuple

from msgspec import Struct

from ctx_sidecar.core.prompt.cohorts import Cohort, PartWithBlock, known_size
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.own_names import group_name
from ctx_sidecar.core.text.language import Labels, marked, tr
from ctx_sidecar.core.text.wording import countable, one_line, plural
from ctx_sidecar.protocol.base import Category

_GROUP_NAMES = Labels[str](
    {
        "user messages": marked("your messages"),
        "replies": marked("the model's replies"),
        "reminders": marked("the kernel's reminders"),
    }
)
_SUBJECT_NOUNS = {
    "file": countable("file"),
    "command": countable("command"),
    "pattern": countable("search"),
    "url": countable("page"),
}


class SourceName(NamedTuple):
    category: Category
    fixed: bool
    label: str

    @property
    def id(self) -> str:
        return f"{self.category}/{'fixed' if self.fixed else 'piled'}/{self.label}"


class SourceGroup(Struct, frozen=True):
    name: SourceName
    cohorts: list[Cohort]

    @property
    def pieces(self) -> list[PartWithBlock]:
        return list(chain.from_iterable(cohort.pieces for cohort in self.cohorts))

    @property
    def size(self) -> int:
        return known_size(self.cohorts) or 0

    @property
    def detail(self) -> str:
        """For example "in 61 files". Empty where there is only one of it."""
        subjects = [block.subject for part, block in self.pieces if not part.maybe_gone]
        kinds = {subject.kind if subject else "other" for subject in subjects}
        if len(kinds) == 1 and (noun := _SUBJECT_NOUNS.get(kinds.pop())):
            return tr(
                "in {things}", things=plural(len({subject and subject.text for subject in subjects}), noun)
            )
        held = [part.tool_call_id for part, _ in self.pieces if not part.maybe_gone]
        calls = set(held)
        count, noun = (len(held), countable("part")) if None in calls else (len(calls), countable("call"))
        return tr("in {things}", things=plural(count, noun)) if count > 1 else ""


def source_of(piece: PartWithBlock, workspace: str | None) -> SourceName:
    part, block = piece
    name = one_line(group_name(block, workspace), 120)
    traffic = marked("calls to {name}") if part.kind == "toolCall" else marked("results of {name}")
    if block.purpose == "instructionFile":
        label = tr("instruction file {name}", name=name)
    elif block.purpose == "skillListing":
        label = name if part.group == "skill listing" else tr("listing of skill {name}", name=name)
    elif part.category == "skills":
        label = tr("skill {name}", name=name)
    elif part.category == "connectors":
        message = marked("definitions of {name}") if part.fixed else traffic
        label = tr(message, name=tr("connector {name}", name=name))
    elif part.category == "tools":
        label = tr("definition of {name}", name=name) if part.kind == "definition" else name
    elif part.kind in ("toolCall", "toolResult"):
        label = tr(traffic, name=name)
    elif part.kind == "file":
        label = tr("file {label}", label=one_line(part.label, 120))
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
            return name._replace(label=tr("the skill listing"))
        if name.category == "tools":
            return name._replace(label=tr("tool definitions"))
        is_attached = piece.part.kind == "file" and name.category == "conversation"
        return name._replace(label=tr("attached files")) if is_attached else name

    return grouped(request.cohorts, broad_source)


def grouped(cohorts: list[Cohort], name_of: Callable[[PartWithBlock], SourceName]) -> list[SourceGroup]:
    groups: dict[SourceName, list[Cohort]] = {}
    for cohort in cohorts:
        groups.setdefault(name_of(cohort.first), []).append(cohort)
    return sorted(starmap(SourceGroup, groups.items()), key=lambda group: -group.size)
