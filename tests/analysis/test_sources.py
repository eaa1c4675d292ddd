"""The answer that a report and the panel open with."""

import pytest

from tests.analysis.builders import call, tool, words


@pytest.fixture
def session(pi, workspace):
    rules = f'<project_instructions path="{workspace}/AGENTS.md">\n{words(400)}\n</project_instructions>'
    pi.system({"rules": rules}, [tool("mcp__docs__search", 300), tool("read", 200), tool("bash", 200)])
    pi.say()
    for number in (1, 2, 2):
        call(pi, "read", words(2_000), path=f"{workspace}/src/{number}.py")
    call(pi, "mcp__docs__search", words(2_500), query="tides")
    pi.reply(10_000)
    return pi


def test_the_lead_names_the_few_sources_that_hold_most(ask, session):
    lead = ask("panel", session)["lead"]
    assert lead[:2] == [
        "results of read: 6k, 60%, in 2 files",
        "results of connector docs: 2.5k, 25%, in 1 search",
    ]
    assert lead[-1].startswith("The session has piled up 8.")
    assert [item["tokens"] for item in ask("breakdown", session)["leading"]] == [6_000, 2_500]


def test_sums_by_group_keep_definitions_apart_from_results_and_add_up(ask, session):
    report = ask("breakdown", session, by="group")
    fixed = {item["label"]: item["fixed"] for item in report["sums"]}
    assert (fixed["definitions of connector docs"], fixed["results of connector docs"]) == (True, False)
    assert fixed["instruction file AGENTS.md"]
    sizes = [item["tokens"] for item in report["sums"]]
    assert (sizes, sum(sizes)) == (sorted(sizes, reverse=True), report["counted"])
    rows = ask("panel", session, by="group")["rows"]
    assert [row["cells"][0]["tokens"] for row in rows] == [*sizes, report["unattributed"]]


def test_a_category_says_what_its_name_hides(ask, session):
    details = {item["id"]: item["detail"] for item in ask("breakdown", session, by="category")["sums"]}
    assert details["systemPrompt"].startswith("instruction and memory files 4")
    assert details["connectors"].startswith("definitions 3")
    assert "calls and results 2.5" in details["connectors"]


def test_framing_is_a_row_within_the_unattributed_tokens(ask, session):
    report, row = ask("breakdown", session), ask("panel", session)["rows"][-1]
    assert report["framing"] == report["estimatedTotal"] - report["counted"] > 0
    assert [child["cells"][0]["tokens"] for child in row["children"]] == [
        report["framing"],
        report["unattributed"] - report["framing"],
    ]


def test_the_bar_ends_where_the_kernel_compacts(ask, session):
    ask("record", records=[session.record("state", model="gpt-4o", size=100_000, compactAt=20_000)])
    session.turn(15_000)
    [column] = ask("panel", session)["columns"]
    assert column["summary"].startswith("15,000 of 20,000 tokens to compaction (75.0%)")
    assert (column["bar"][-1]["label"], column["bar"][-1]["share"]) == ("Free until compaction", 0.25)


def test_there_is_one_estimate_of_the_next_request(ask, direct, session):
    session.say(words(700))
    expected = direct.usage_with_next(session.ref)["next"]["used"]
    report = ask("breakdown", session, request="next", budget=50_000)
    assert report["estimatedTotal"] == report["budget"]["used"] == expected == pytest.approx(10_700, abs=20)
    assert ask("panel", session, request="next")["columns"][0]["summary"].startswith(f"about {expected:,}")
