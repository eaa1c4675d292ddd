"""What the panel gives an editor beyond its rows: limits, folds, pages, files, stacks and titles."""

import random

import pytest

from ctx_sidecar.analysis.panel.files import path_of
from ctx_sidecar.core.prompt.content import Block, Subject
from tests.analysis.builders import call, compact, tool, words
from tests.analysis.test_panel import every_row
from tests.support.claude_session import ClaudeSession
from tests.support.long_session import file_of, read_many_files
from tests.support.pi_session import PiSession


def test_a_bar_has_its_limit_or_says_that_it_has_none(ask, home, workspace):
    claude = ClaudeSession(home, workspace, model="claude-opus-4-7")
    claude.turn(50_000)
    (column,) = ask("panel", claude)["columns"]
    assert (column["limit"]["kind"], column["limit"]["share"], column["limitNote"]) == ("compaction", 1, None)

    unknown = PiSession(home, workspace, "s2", model="unheard-of")
    unknown.turn(50_000)
    panel = ask("panel", unknown)
    assert (panel["columns"][0]["limit"], panel["setup"]["kernel"]) == (None, "pi")
    assert "not known" in panel["columns"][0]["limitNote"]


@pytest.mark.parametrize("request_", ["latest", "next"])
def test_the_key_and_the_table_give_one_share(ask, pi, request_):
    pi.turn(900, words(500))
    panel = ask("panel", pi, request=request_)
    shares = {row["id"]: row["cells"][0]["share"] for row in panel["rows"]}
    (segment,) = (each for each in panel["columns"][0]["bar"] if each["id"] == "conversation")
    assert segment["text"].endswith(f"({shares['conversation']:.1%})")
    assert sum(shares.values()) == pytest.approx(1, abs=0.001)


def test_the_largest_source_is_open_and_each_page_brings_more_of_it(ask, pi, workspace):
    read_many_files(pi, 120)
    more, counts = [], []
    while True:
        rows = list(every_row(ask("panel", pi, more=more)["rows"]))
        counts.append(sum(row["path"] is not None for row in rows))
        if not (rest := [row["id"] for row in rows if row["hasMore"]]):
            break
        more += rest
    assert counts == [10, 110, 210, 240]
    first_view = every_row(ask("panel", pi, more=[])["rows"])
    assert [row["label"] for row in first_view if row["isOpen"]] == ["Conversation", "read"]
    assert next(row["path"] for row in rows if row["path"]) == str(workspace / file_of(1))


@pytest.mark.parametrize(
    ("named", "workspace", "path"),
    [
        ("src/../a.py", "/pier", "/pier/a.py"),
        ("src/a.py", r"C:\pier", r"C:\pier\src\a.py"),
        ("a.py", None, None),
        ("~/a.py", "/pier", None),
        (r"\\host\share\a.py", r"C:\pier", None),
        ("//host/share/a.py", "/pier", None),
        ("a\n.py", "/pier", None),
    ],
)
def test_a_path_is_given_only_in_full_and_on_this_machine(named, workspace, path):
    block = Block("toolResult", "tool", "conversation", "read", "read", subject=Subject("file", named))
    assert path_of(block, workspace) == path


@pytest.mark.parametrize("seed", range(4))
def test_each_stack_is_that_requests_breakdown_and_bars_cover_all(ask, pi, seed):
    chance = random.Random(seed)
    for number in range(25):
        if chance.random() < 0.1:
            compact(pi)
        if chance.random() < 0.1:
            pi.system({"role": words(chance.randrange(1, 50))}, [tool(f"tool{number}")])
        pi.say(words(chance.randrange(1, 50)))
        call(pi, "read", words(chance.randrange(1, 90)), used=10_000 + number)
    chart = ask("panel", pi)["chart"]
    for point in chart["points"]:
        rows = ask("panel", pi, number=point["number"])["rows"]
        assert point["stack"] == [row["cells"][0]["tokens"] for row in rows]

    width = chance.randrange(1, 30)
    bars = ask("panel", pi, chartWidth=width)["chart"]["bars"]
    assert len(bars) <= width
    assert [number for bar in bars for number in range(bar["first"], bar["last"] + 1)] == [*range(1, 26)]
    assert [bar["input"] for bar in bars] == [9_999 + bar["last"] for bar in bars]


@pytest.mark.parametrize(("used", "is_estimated"), [(100_000, False), (300_000, True)])
def test_the_chart_says_where_its_split_is_an_estimate(ask, pi, used, is_estimated):
    pi.turn(used)
    compact(pi)
    pi.reply(500)
    summary = ask("panel", pi)["chart"]["summary"]
    assert ("Before request 2, the split by category is an estimate." in summary) == is_estimated


def test_a_title_is_given_only_to_who_asks(ask, home, workspace):
    main = ClaudeSession(home, workspace)
    main.turn(5_000, "survey the harbour")
    subagent = main.subagent("a1")
    subagent.turn(3_000, "count the boats")
    assert "harbour" not in str(ask("panel", main)["display"]) + str(ask("panel", main)["facts"])
    texts = [ask("panel", each, withTitle=True)["display"]["text"] for each in (main, subagent)]
    assert texts == [
        "Claude Code 5k/200k (assumed) 2% · survey the harbour",
        "Claude Code subagent 3k/200k (assumed) 2% · count the boats",
    ]
