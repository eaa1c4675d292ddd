"""The few changes to the set-up that would have saved the most."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from ctx_sidecar.analysis.findings.examination import advised
from ctx_sidecar.analysis.overview.digest import OfferName
from ctx_sidecar.analysis.overview.offers import OfferSum, Project, joined_sums
from ctx_sidecar.core.remedies import Remedies
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.core.text.wording import listed, plural
from ctx_sidecar.protocol.overview import OfferKind, Saving

_MOST_SAVINGS = 5
# Fewer sessions say little of what a project needs.
_LEAST_SESSIONS = 3
# In one request. Every kernel has built-in tools that few sessions need, so a tool must stand out more.
_LEAST_TOKENS: dict[OfferKind, int] = {"connector": 500, "tool": 1_500, "skill": 500, "instructions": 3_000}
_SKILLS_NAMED = 3

ByFolder = dict[str | None, OfferSum]


def savings(
    offers: dict[tuple[str, OfferName], ByFolder], remedies_of: Callable[[str], Remedies]
) -> list[Saving]:
    found: list[Saving] = []
    skills: dict[Project, dict[str, OfferSum]] = defaultdict(dict)
    for (kernel, (kind, name)), by_folder in offers.items():
        if kind == "instructions":
            found += _large_files(kernel, name, by_folder)
            continue
        for folder, unused in _unused(by_folder):
            if kind == "skill":
                skills[kernel, folder][name] = unused
            elif unused.tokens >= _LEAST_TOKENS[kind]:
                found += _switch_off((kernel, folder), (kind, name), unused, remedies_of(kernel))
    for project, unloaded in skills.items():
        found += _switch_off_skills(project, unloaded, remedies_of(project[0]))
    return sorted(found, key=lambda saving: (-saving.tokens, saving.title))[:_MOST_SAVINGS]


def _unused(by_folder: ByFolder) -> Iterator[tuple[str | None, OfferSum]]:
    """With no folder if several sent it and none used it; else for each folder that never used it."""
    if len(by_folder) > 1 and not any(each.uses for each in by_folder.values()):
        by_folder = {None: joined_sums(by_folder.values())}
    for folder, each in by_folder.items():
        if not each.uses and each.is_still_sent and len(each.sent_in) >= _LEAST_SESSIONS:
            yield folder, each


def _switch_off(project: Project, name: OfferName, unused: OfferSum, remedies: Remedies) -> Iterator[Saving]:
    if remedy := remedies.switch_off_tool if name[0] == "tool" else remedies.switch_off_connector:
        evidence = tr(
            "It takes about {tokens:,} tokens of each request, and none of the {count:,} sessions that"
            " sent it called it.",
            tokens=unused.tokens,
            count=len(unused.sent_in),
        )
        step = advised(tr("Until it is needed"), remedy, name[1])
        title = (
            marked("Switch off the tool {name}")
            if name[0] == "tool"
            else marked("Switch off the connector {name}")
        )
        yield _saving(project, unused, tr(title, name=name[1]), evidence, step)


def _switch_off_skills(
    project: Project, unloaded: dict[str, OfferSum], remedies: Remedies
) -> Iterator[Saving]:
    tokens = sum(each.tokens for each in unloaded.values())
    if remedies.switch_off_skill and tokens >= _LEAST_TOKENS["skill"]:
        whole = joined_sums(unloaded.values())
        longest = sorted(unloaded, key=lambda name: (-unloaded[name].tokens, name))[:_SKILLS_NAMED]
        evidence = tr(
            "Their listings take about {tokens:,} tokens together, and none of {count:,} sessions loaded"
            " one. The longest: {names}.",
            tokens=tokens,
            count=len(whole.sent_in),
            names=listed(longest),
        )
        step = advised(tr("For each that you do not need"), remedies.switch_off_skill, longest[0])
        yield _saving(
            project,
            whole,
            tr("Switch off {skills}", skills=plural(len(unloaded), "unused skill")),
            evidence,
            step,
        )


def _large_files(kernel: str, name: str, by_folder: ByFolder) -> Iterator[Saving]:
    """A relative name means another file in each folder."""
    is_shared = name.startswith(("~", "/")) or name[1:2] == ":"
    for folder, each in ({None: joined_sums(by_folder.values())} if is_shared else by_folder).items():
        if each.is_still_sent and each.tokens >= _LEAST_TOKENS["instructions"]:
            sessions = plural(len(each.sent_in), "session")
            evidence = tr(
                "It takes about {tokens:,} tokens of each request, in {sessions}.",
                tokens=each.tokens,
                sessions=sessions,
            )
            step = tr(
                "Keep the rules that every task needs; move the rest to skills or files read on demand."
            )
            yield _saving((kernel, folder), each, tr("Shorten {name}", name=name), evidence, step)


def _saving(project: Project, saved: OfferSum, title: str, evidence: str, step: str) -> Saving:
    dollars = saved.dollars if saved.is_priced else None
    return Saving(*project, saved.carried, dollars, len(saved.sent_in), title, evidence, step)
