import json

import pytest
from rich.cells import cell_len

from tests.analysis.builders import call, compact, tool, words
from tests.support.client import run_cli
from tests.support.pi_session import PiSession

HOSTILE = "[red]:smile:\x1b]0;title\x07\x1b[2J"
VIEWS = [["report", "--all"], ["timeline"], ["diff", "--from", "first"], ["find", "word"]]


@pytest.fixture
def pi(home, workspace):
    session = PiSession(home, workspace)
    session.system({"role": "You help."}, [tool("read"), tool(HOSTILE)])
    session.say()
    call(session, "read", words(3_000), used=200, path="文档/" * 30 + "说明.md")
    call(session, HOSTILE, f"{HOSTILE} {words(2_000)}", used=3_500)
    session.reply(6_018)
    return session


def test_the_report_has_its_sections_and_words_the_budget(run, pi):
    status, text = run("report", "--budget", "8000", "--top", "1")
    assert status == 0
    assert [line for line in text.splitlines() if line[:1].isalpha()] == [
        "Summary",
        "What fills it",
        "By category",
        "Largest parts",
        "How it was counted (~ marks an estimate)",
    ]
    assert "75.2% used, 1,982 remaining" in text
    assert text.count("tool result") == 1
    text = run("report", "--budget", "4000", "--by", "kind", "--all")[1]
    assert all(phrase in text for phrase in ("over by 2,018", "By kind", "All parts: Tools"))


def test_a_request_is_picked_by_name_id_or_number(run, pi):
    def total(which):
        return json.loads(run("report", "--json", "--request", which)[1])["total"]

    assert [total(which) for which in ("first", "2", pi.leaf, "last", "next")] == [
        200,
        3_500,
        6_018,
        6_018,
        None,
    ]
    assert run("report", "--request", "4") == (
        2,
        "ctx-sidecar: There is no request 4: the live branch has 3\n",
    )


def test_a_count_far_above_the_providers_total_shows_both_and_the_gap(run, home, workspace):
    PiSession(home, workspace).turn(7_640, words(14_000))
    text = " ".join(run("report")[1].split())
    for phrase in (
        "Total 7,640 of an assumed 128,000 tokens",
        "Conversation 14,000",
        "Unattributed -6,360",
        "nothing is scaled",
    ):
        assert phrase in text


@pytest.mark.parametrize("view", VIEWS)
def test_output_fits_80_columns_and_transcript_text_stays_text(run, pi, view):
    status, text = run(*view)
    assert status == 0
    assert "[red]:smile:" in "".join(text.split())
    assert not {"\x1b", "\x07"} & set(text)
    assert all(cell_len(line) <= 80 and line == line.rstrip() for line in text.splitlines())


@pytest.mark.parametrize("view", VIEWS)
def test_a_narrow_terminal_cuts_no_figure(run, pi, view, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    text = run(*view)[1]
    assert all(cell_len(line) <= 40 for line in text.splitlines())
    assert {"timeline": "+2,518"}.get(view[0], "3,000") in text.split()


def test_an_assumed_window_is_marked_and_an_earlier_request_is_not_called_current(run, pi):
    last, first = (run("report", "--request", which)[1] for which in ("last", "first"))
    assert "6,018 of an assumed 128,000 tokens (4.7%)" in last
    assert ("current" in last, "current" in first) == (True, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_and_a_baseline_as_windows_saves_them(run, workspace, encoding):
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "涨潮"}]}
    (workspace / "plain.json").write_text(json.dumps(body))
    baseline = run("report", "plain.json", "--json")[1]
    for name, text in (
        ("body.json", json.dumps(body, indent=2, ensure_ascii=False)),
        ("base.json", baseline),
    ):
        (workspace / name).write_text(text, encoding=encoding, newline="\r\n")
    assert run("report", "body.json", "--json")[1] == baseline
    assert run("check", "body.json", "--baseline", "base.json", "--max-growth", "0")[0] == 0


def test_a_console_that_knows_only_ascii(home, pi):
    done = run_cli(home, "timeline", pi.path, PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stderr) == (0, "")
    assert "|" in done.stdout and "###" in done.stdout


@pytest.mark.parametrize(
    "body",
    [
        {"model": "gpt-4o", "messages": [{"role": "user", "content": words(50)}]},
        {"model": "gpt-4o", "input": words(50)},
        {
            "model": "claude-sonnet-4-5",
            "system": "Help.",
            "messages": [{"role": "user", "content": words(50)}],
        },
        {"contents": [{"role": "user", "parts": [{"text": words(50)}]}]},
    ],
)
def test_a_saved_request_body(run, workspace, body):
    (workspace / "request.json").write_text(json.dumps(body, indent=2))
    report = json.loads(run("report", "request.json", "--json", "--model", "gpt-4o")[1])
    assert (report["identity"], report["total"], report["categories"][2]["tokens"]) == (None, None, 50)
    assert "estimated" in run("report", "request.json")[1]
    assert [run("check", "request.json", "--budget", budget)[0] for budget in (1_000, 10)] == [0, 1]


def test_find_exits_as_grep_does_and_tells_where_it_dropped_out(run, pi):
    assert run("find", "说明.md")[0] == 0
    compact(pi)
    pi.reply(100)
    status, text = run("find", "说明.md")
    assert status == 1
    assert "Dropped out in request 4, by a compaction" in text
    assert "A compaction dropped 7 parts" in run("diff")[1]


def test_diff_between_two_sessions(run, pi, home, workspace):
    other = PiSession(home, workspace, "s2")
    other.turn(50)
    diff = json.loads(run("diff", pi.path, "s2", "--from", "first", "--json")[1])
    assert (diff["before"]["total"], diff["after"]["total"]) == (200, 50)


def test_check_against_a_report_that_was_saved(run, pi, workspace):
    (workspace / "before.json").write_text(run("report", "--json")[1], encoding="utf-8")
    pi.turn(6_700)
    assert run("check", "--baseline", "before.json", "--max-growth", "12%", "--budget", "tools=1,000")[0] == 0
    status, text = run("check", "--baseline", "before.json", "--max-growth", "10")
    assert status == 1
    assert "+682 (11.3%)" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["report", "--budget", "0"], "1 or more"),
        (["report", "--top", "many"], "whole number"),
        (["report", "absent.json"], "absent.json"),
        (["report", "other.json"], "nor a request body"),
        (["report", "cut.json"], "not valid JSON"),
        (["report", "--model", "gpt-4o"], "saved request body"),
        (["find", " "], "some text"),
        (["diff"], "No agent session"),
        (["check"], "Nothing to check"),
        (["check", "--max-growth", "5"], "go together"),
        (["check", "--max-growth", "nan", "--baseline", "other.json"], "percentage"),
        (["check", "--max-growth", "5", "--baseline", "other.json"], "not the output of `report --json`"),
    ],
)
def test_bad_input_names_its_cause(run, workspace, arguments, cause):
    (workspace / "other.json").write_text('{"name": "a package"}')
    (workspace / "cut.json").write_text('{"messages": [')
    status, text = run(*arguments)
    assert status == 2
    assert cause in text


@pytest.mark.parametrize(
    ("view", "status"),
    [(["report"], 0), (["timeline"], 0), (["find", "x"], 1), (["check", "--budget", "9"], 1)],
)
def test_a_folder_with_no_session(run, view, status):
    outcome, text = run(*view)
    assert (outcome, "No agent session was found" in text) == (status, True)
