import os
import re
import shlex
from pathlib import Path

import pytest

from ctx_sidecar.cli import main
from tests.support.client import run_cli

HOW_TO = Path(__file__).parents[2] / "docs" / "context-is-full.md"


def test_the_demo_shows_a_finding_a_cache_break_and_a_compaction_and_leaves_nothing(home, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    done = run_cli(home, "demo", TMPDIR=str(scratch))
    assert (done.returncode, done.stderr) == (0, "")
    text = " ".join(done.stdout.split())
    for phrase in ("made up", "no measurement yet", "[warning]", "estimate after compaction"):
        assert phrase in text
    for phrase in ("Connector tracker is never called", "47 minutes passed", "A compaction dropped"):
        assert phrase in text
    assert [*home.iterdir(), *scratch.iterdir()] == []


def test_the_written_session_is_served_whole_with_believable_totals(home, start_server):
    assert [main(["demo", "--write", str(home)]) for _ in range(2)] == [0, 2]
    server = start_server(CTX_SIDECAR_HOME=str(home / ".local" / "share" / "ctx-sidecar"))
    session = {"session": {"cwd": str(home / "bakery")}}
    panel = server.ask("context/panel", session)
    assert (panel["status"], panel["chart"]["window"], panel["notices"]) == ("current", 128_000, [])
    for point in panel["chart"]["points"]:
        breakdown = server.breakdown(**session, request={"id": point["requestId"]}, detail="categories")
        assert abs(breakdown["estimatedTotal"] / breakdown["total"] - 1) < 0.05
    assert len(server.ask("context/findings", session)["findings"]) == len(panel["advice"]) == 2
    assert server.ask("context/find", session | {"text": "test_total"})["dropped"][0]["cause"] == "compaction"
    assert server.ask("context/check", session | {"budgets": {"total": 20_000}})["passed"]


@pytest.mark.skipif(os.name == "nt", reason="on an old Windows console, text wraps one column earlier")
def test_the_how_to_shows_what_the_commands_print(home, capsys, monkeypatch):
    main(["demo", "--write", str(home)])
    monkeypatch.chdir(home / "bakery")
    monkeypatch.setenv("CTX_SIDECAR_HOME", str(home / ".local" / "share" / "ctx-sidecar"))
    monkeypatch.setenv("COLUMNS", "80")
    examples = re.findall(
        r"```console\n\$ ctx-sidecar (.*)\n((?s:.*?))```", HOW_TO.read_text(encoding="utf-8")
    )
    assert len(examples) >= 4
    for command, shown in examples:
        capsys.readouterr()
        main(shlex.split(command))
        printed = capsys.readouterr().out
        for excerpt in shown.split("[...]\n"):
            assert excerpt in printed
