import json
import re

import msgspec
import pytest

from ctx_sidecar.analysis.markdown import render
from ctx_sidecar.protocol.panel import Panel
from tests.analysis.builders import Loop, call, compact, tool, turns, words


def every_row(rows):
    for row in rows:
        yield row
        yield from every_row(row["children"])


def texts(panel):
    return {row["id"]: [cell and cell["text"] for cell in row["cells"]] for row in every_row(panel["rows"])}


def test_the_pending_request_stands_beside_the_answered_one(ask):
    loop = Loop(ask)
    loop.send(words(1_200), 1_250, size=10_000)
    before = ask("panel", loop)
    loop.send(words(300, "more"), None, size=10_000)
    panel = ask("panel", loop)
    assert [column["title"] for column in panel["columns"]] == ["Last answered", "Pending"]
    assert panel["columns"][0]["summary"] == "1,250 of 10,000 tokens (12.5%), reported by the provider"
    assert panel["columns"][1]["summary"].endswith("estimated")
    assert texts(panel)["conversation/user messages"] == ["1,200", "1,500"]
    assert texts(panel)["conversation/replies"] == [None, "3"]
    assert texts(panel)["unattributed"] == ["47", "55"]
    assert texts(before).keys() <= texts(panel).keys()
    for column in panel["columns"]:
        assert sum(segment["share"] for segment in column["bar"]) == pytest.approx(1)


@pytest.mark.parametrize("by", ["category", "kind"])
def test_rows_add_up_have_their_own_ids_and_open_their_text(ask, pi, by):
    pi.system({}, [tool("read")])
    turns(pi, 110)
    call(pi, "read", "the file", path="a.py")
    pi.reply(5_000)
    panel = ask("panel", pi, by=by)
    rows = list(every_row(panel["rows"]))
    assert sum(row["cells"][0]["tokens"] for row in panel["rows"]) == 5_000
    assert len({row["id"] for row in rows}) == len(rows)
    for row in rows:
        assert len(row["children"]) <= 101
        if row["children"]:
            assert row["cells"][0]["tokens"] == sum(child["cells"][0]["tokens"] for child in row["children"])
    result = next(row for row in rows if row["note"].startswith("tool result"))
    assert ask("partText", pi, **result["part"]) == {"text": "the file"}


def test_unknown_is_not_zero_and_comes_with_its_remedy(ask, omp):
    omp.turn(9_000)
    panel = ask("panel", omp)
    assert texts(panel)["tools"] == ["unknown"]
    assert {notice["setup"] for notice in panel["notices"]} == {"omp"}


def test_a_count_above_the_providers_total_shows_the_gap_and_is_not_scaled(ask, pi):
    pi.turn(764, words(1_397))
    panel = ask("panel", pi)
    assert panel["columns"][0]["summary"].startswith("764 ")
    assert (texts(panel)["conversation"], texts(panel)["unattributed"]) == (["1,397"], ["-636"])


def test_the_filter_narrows_the_tree_and_tells_what_dropped_out(ask, pi):
    pi.say()
    call(pi, "read", "a needle", path="a.py")
    pi.reply(1_000)
    assert [row["label"] for row in every_row(ask("panel", pi, filter="NEEDLE")["rows"])] == [
        "Conversation",
        "read",
        "read a.py",
    ]
    compact(pi)
    pi.reply(500)
    panel = ask("panel", pi, filter="needle")
    assert panel["rows"] == []
    assert panel["matches"] == [
        "Not in this request.",
        "Dropped out in request 3, by a compaction: read a.py (tool result, request 2), 2 tokens.",
    ]


def test_the_chart_holds_every_request_and_opens_one(ask, pi):
    first = pi.turn(100)
    for number in range(209):
        pi.turn(1_000 + number)
    chart = ask("panel", pi)["chart"]
    assert len(chart["points"]) == 210
    assert chart["summary"][0].startswith("210 requests")
    assert max(map(len, chart["plot"])) <= 72
    for request_id, used in ((chart["points"][10]["requestId"], "1,009"), (first, "100")):
        assert ask("panel", pi, request={"id": request_id})["columns"][0]["summary"].startswith(used)


def test_a_folder_with_no_session(ask):
    panel = ask("panel")
    assert (panel["status"], panel["columns"], panel["rows"], panel["chart"]) == ("none", [], [], None)
    assert "No agent session" in render(msgspec.convert(panel, Panel))


def test_names_from_the_transcript_stay_text(ask, pi):
    name = "```\n\x1b[31m<img src=x> [a](http://b) **c**\u202e"
    pi.say()
    call(pi, name, words(11_000))
    pi.reply(12_000)
    panel = ask("panel", pi)
    assert not re.search(r"\\u001b|\\n|\\u202e", json.dumps(panel | {"display": None}))
    before, tree, after = render(msgspec.convert(panel, Panel)).split("\n````")
    assert "<img src=x>" in tree
    assert r"\<img src=x\> \[a\](http\://b) \*\*c\*\*" in after
    assert "<img" not in (before + after).replace(r"\<", "")
