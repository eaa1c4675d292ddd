"""The index saves the work that it is there to save, and holds no message text."""

import json

import pytest
import zstandard

from ctx_sidecar.analysis import timeline
from ctx_sidecar.core.job import Job
from ctx_sidecar.counting.tokenizers import Tiktoken, package_stamp
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.files.writing import append_line
from ctx_sidecar.index import store
from ctx_sidecar.journal.format import EXPIRY_MARK
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sessions import sent_prompt
from ctx_sidecar.view.session_view import open_view
from tests.analysis.builders import call, compact
from tests.support.client import run_cli
from tests.support.direct import Direct, chat
from tests.support.pi_session import record


@pytest.fixture
def parsed(monkeypatch):
    """The offsets of the rows that have been parsed."""
    offsets, parse = [], JsonlFile._parse
    monkeypatch.setattr(JsonlFile, "_parse", lambda *given: offsets.append(given[1]) or parse(*given))
    return offsets


def grow(pi, stretches, requests):
    for _ in range(stretches):
        compact(pi)
        for number in range(requests):
            pi.say(f"the private question {number}")
            call(pi, "read", f"the private result {number}", used=100_000 + number, path=f"f{number}.py")


@pytest.mark.parametrize("is_same_process", [True, False])
def test_a_page_after_one_more_turn_reads_only_the_live_stretch(
    direct, workspace, pi, parsed, is_same_process
):
    grow(pi, 8, 40)
    live_from = pi.path.stat().st_size
    grow(pi, 1, 40)
    direct.usage()
    direct.ask("context/timeline")
    pi.turn(101_000)
    parsed.clear()
    line = (direct if is_same_process else Direct(workspace)).ask("context/timeline", {"limit": 5})
    assert (line["requestCount"], line["requests"][-1]["number"]) == (361, 361)
    # The header, and the row or two before the compaction that a reader looks at to tell a fork.
    assert len({offset for offset in parsed if offset < live_from}) < 10


def test_one_more_turn_reads_and_counts_only_its_own_rows(direct, pi, parsed, monkeypatch):
    grow(pi, 1, 300)
    for used in (101_000, 102_000):
        pi.turn(used)
        direct.usage_with_next()
        direct.ask("context/panel")
    pi.turn(103_000, "something new")
    counted, count = [], Tiktoken.count
    monkeypatch.setattr(Tiktoken, "count", lambda self, text: counted.append(text) or count(self, text))
    parsed.clear()
    assert direct.usage_with_next()["next"]["used"] > 103_000
    assert len(direct.ask("context/panel")["chart"]["points"]) == 303
    assert counted == ["something new"]
    assert len(set(parsed)) < 60


def test_a_state_at_the_end_of_a_turn_leaves_the_timelines_rows_standing(direct, pi, monkeypatch):
    made, row = [], timeline._Rows.row
    monkeypatch.setattr(timeline._Rows, "row", lambda self, index: made.append(index) or row(self, index))
    for turn in range(3):
        grow(pi, 1, 20)
        direct.ask("context/timeline")
        direct.record(pi.record("state", model="gpt-4o", size=128_000, leafId=pi.leaf))
        made.clear()
        assert direct.ask("context/timeline")["requestCount"] == 20 * (turn + 1)
    assert made == [57, 58, 59]


def test_the_index_holds_labels_and_no_message_text(direct, pi):
    grow(pi, 4, 40)
    direct.ask("context/timeline")
    (stored,) = direct.sidecar.folder.index.glob("*.history")
    known, _ = store.read_sealed(stored, tuple[store.Known, list])
    content = stored.read_bytes() + b"".join(
        zstandard.decompress(fact.value) for fact in known.facts.values()
    )
    assert b"read f7.py" in content
    assert b"private" not in content


def test_the_panels_sums_are_the_timelines_on_a_long_session(direct, home, pi):
    for number in range(2_000):
        pi.turn(1_000 + number)
    chart, line = direct.ask("context/panel")["chart"], direct.ask("context/timeline", {"limit": 1})
    assert sum(point["input"] for point in chart["points"]) == line["sent"] == 3_999_000
    assert chart["summary"][0] == "2,000 requests sent 3,999,000 tokens in all."
    printed = " ".join(run_cli(home, "timeline", pi.path).stdout.split())
    assert [sentence for sentence in chart["summary"] if sentence not in printed] == []
    assert any(sentence.startswith("Cost: $") for sentence in chart["summary"])


@pytest.mark.skipif(package_stamp("ctok") is None, reason="Claude's tokenizer needs Python 3.12")
def test_a_first_claude_panel_has_labelled_estimates_until_the_tokenizer_has_caught_up(direct, pi):
    pi.set_model("claude-sonnet-4-5")
    pi.turn(20_000, " ".join(f"berth {number}" for number in range(8_000)))

    def conversation():
        rows = direct.ask("context/panel")["rows"]
        return next(row["cells"][0] for row in rows if row["id"] == "conversation")

    first = conversation()
    assert (first["precision"], first["text"][0]) == ("estimate", "~")
    direct.usage_with_next()  # as the server does in the background
    exact = direct.breakdown()
    assert {part["precision"] for part in exact["parts"]} == {"tokenizer"}
    assert (conversation()["precision"], conversation()["tokens"]) == ("tokenizer", exact["counted"])


def test_two_servers_may_write_one_index_at_once(start_server, direct, pi):
    servers = [start_server(), start_server()]
    for _ in range(3):
        grow(pi, 2, 50)
        asked = [server.start("context/timeline") for server in servers]
        answers = [
            server.result(request) | {"revision": 0} for server, request in zip(servers, asked, strict=True)
        ]
        assert answers[0] == answers[1] == Direct(pi.path.parent).ask("context/timeline", {"session": pi.ref})
    assert [path.suffix for path in direct.sidecar.folder.index.iterdir()] == [".history"]


def test_with_records_alone_one_more_request_rebuilds_only_the_newest(direct, monkeypatch):
    session, rebuilt, parse = {"session": {"kernel": "mine", "id": "m1"}}, [], sent_prompt.parse_request
    monkeypatch.setattr(sent_prompt, "parse_request", lambda *given: rebuilt.append(1) or parse(*given))
    for number in range(40):
        request = record(
            "request", requestId=f"r{number}", **chat(*(f"text {n}" for n in range(2 * number + 1)))
        )
        usage = record("usage", requestId=f"r{number}", usage={"prompt_tokens": 1000 + number})
        direct.record(record("state", model="gpt-4o"), request, usage)
        rebuilt.clear()
        direct.ask("context/panel", session)
        assert len(rebuilt) <= 4


def test_a_damaged_line_is_named_by_the_same_queries_with_the_index_as_without(direct, workspace, pi):
    grow(pi, 1, 40)
    with pi.path.open("ab") as file:
        file.write(b'{"type": "mess\n')
    grow(pi, 3, 80)
    for reader in (direct, direct, Direct(workspace)):
        direct.usage()
        assert reader.breakdown()["problems"] == []
        assert [problem["kind"] for problem in reader.ask("context/timeline")["problems"]] == ["damagedLine"]


def test_each_turn_parses_only_its_own_recorded_body(direct, pi, monkeypatch):
    parsed, parse = [], sent_prompt.parse_request
    monkeypatch.setattr(sent_prompt, "parse_request", lambda *given: parsed.append(1) or parse(*given))
    for number in range(8):
        pi.say(f"text {2 * number}")
        body = chat(*(f"text {n}" for n in range(2 * number + 1)))
        direct.record(pi.record("request", requestId=f"r{number}", **body))
        pi.reply(1000 + number, f"text {2 * number + 1}")
        parsed.clear()
        direct.usage_with_next()
        direct.ask("context/panel")
        assert len(parsed) == 1 or number < 3


def test_a_long_journal_is_read_with_pauses_in_which_its_session_may_be_asked_about(direct, workspace):
    ref = {"kernel": "mine", "id": "m1"}
    for _ in range(2):
        for number in range(20):
            direct.record(*(record("state", kernelUsed=100 * number + step + 1) for step in range(100)))
        append_line(direct.sidecar.folder.records_of("mine", "m1"), json.dumps(EXPIRY_MARK).encode())

    def states_read(reader, pause):
        with open_view(reader.sidecar, Job(checkpoint=pause), SessionRef(**ref)) as view:
            return view.session.records.arrived

    pauses, reader = [], Direct(workspace)
    quiet = states_read(Direct(workspace), lambda: pauses.append(1))
    assert len(quiet) == 4_000 and len(pauses) > 3
    assert states_read(reader, lambda: reader.usage(ref)) == quiet
