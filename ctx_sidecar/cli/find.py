"""`ctx-sidecar find`."""

import argparse

from ctx_sidecar.analysis.parts import KIND_LABELS
from ctx_sidecar.analysis.search import loss_heading, presence_sentence
from ctx_sidecar.cli.arguments import print_json
from ctx_sidecar.cli.screen import Screen, ScreenText, styled
from ctx_sidecar.cli.sections import absence, named, request_phrase, session_facts, show_gaps, tokens_of
from ctx_sidecar.cli.target import RECENT_REQUESTS, Target, add_target
from ctx_sidecar.core.text.wording import plural
from ctx_sidecar.methods import find
from ctx_sidecar.protocol.find import LONGEST_SEARCH, FindParams, Found, Match
from ctx_sidecar.view.dispatch import ask

_MATCHES_SHOWN = 10
_LOSSES_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if the text is not in the request, as grep does."
    parser.add_argument(
        "text", type=_search_text, metavar="TEXT", help="a file's name or a phrase; case is ignored"
    )
    add_target(parser, request=True)
    parser.add_argument("--all", action="store_true", help="list every match")


def run(arguments: argparse.Namespace) -> int:
    target = Target(arguments)
    request = target.request(arguments.request)
    params = FindParams(session=target.session, text=arguments.text, request=request, include_text=True)
    found = ask(target.sidecar, find.answer, params)
    if arguments.json:
        print_json(found)
    else:
        _show(Screen(), found, arguments.all, arguments.request in RECENT_REQUESTS)
    return 0 if found.matches else 1


def _show(screen: Screen, found: Found, everything: bool, with_status: bool) -> None:
    if found.request is None:
        screen.say(absence(found), depth=0)
        return
    screen.facts("Summary", [*session_facts(found, with_status), ("Request", request_phrase(found.request))])
    if with_status and found.request.state != "projected" and found.status == "stale":
        screen.say("`--request next` searches what would be sent now.")
    screen.heading(presence_sentence(found.matches, bool(found.missing)))
    _show_matches(screen, found.matches, everything)
    for loss in found.dropped if everything else found.dropped[:_LOSSES_SHOWN]:
        screen.heading(f"{loss_heading(loss)}:")
        _show_matches(screen, loss.matches, everything)
    if not everything and (rest := found.dropped[_LOSSES_SHOWN:]):
        screen.heading(f"--all lists {plural(len(rest), 'earlier drop')}.")
    if found.unexamined:
        screen.heading(f"The first {plural(found.unexamined, 'request')} could not be searched.")
    show_gaps(screen, found, found.missing)


def _show_matches(screen: Screen, matches: list[Match], everything: bool) -> None:
    largest_first = sorted(matches, key=lambda match: -(match.part.tokens or 0))
    shown = largest_first if everything else largest_first[:_MATCHES_SHOWN]
    rows: list[tuple[ScreenText, ...]] = []
    for match in shown:
        rows.append((tokens_of(match.part), KIND_LABELS[match.part.kind], named(match.part)))
        if match.excerpt:
            times = f" ({match.occurrences:,} times)" if match.occurrences > 1 else ""
            rows.append(("", "", styled(match.excerpt + times, "cyan")))
    screen.table("><<", rows)
    screen.say_left_out(len(matches) - len(shown))


def _search_text(text: str) -> str:
    if not text.strip() or len(text) > LONGEST_SEARCH:
        raise argparse.ArgumentTypeError(f"expected some text, of at most {LONGEST_SEARCH:,} characters")
    return text
