import json
import random

import pytest

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.jsonl import JsonlFile


@pytest.mark.parametrize("seed", range(8))
def test_reading_from_either_end_gives_the_rows_that_were_written(tmp_path, seed):
    chance = random.Random(seed)
    sizes = chance.choices([0, 10, 3000, 32_750, 200_000], weights=[5, 20, 10, 2, 1], k=60)
    rows = [
        {"n": n, "mark": chance.choice(["this", "that"]), "pad": "é" * size} for n, size in enumerate(sizes)
    ]
    lines = [json.dumps(row, ensure_ascii=False) + chance.choice(["\n", "\r\n", "\n\n"]) for row in rows]
    path = tmp_path / "rows.jsonl"
    path.write_bytes("".join(lines).encode() + chance.choice([b"", b'{"half": "writ']))
    problems = Problems()
    with JsonlFile(path, problems) as file:
        forward = list(file.forward())
        assert [row.data for row in forward] == rows
        assert list(file.backward()) == forward[::-1]
        wanted = [row for row in forward if row.data["mark"] == "this"]
        assert list(file.forward(containing=b'"this"')) == wanted
        assert list(file.backward(containing=b'"this"')) == wanted[::-1]
        first, last = sorted(chance.sample(range(len(rows)), 2))
        assert (
            list(file.backward(forward[last].end, forward[first].offset)) == forward[first : last + 1][::-1]
        )
        assert list(file.forward(forward[first].offset, forward[last].end)) == forward[first : last + 1]
    assert list(problems) == []


def test_damaged_lines_are_named_without_quoting_them(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_bytes(b'{"n":1}\n{"secret\n[1]\n' + b"[" * 100_000 + b'\n{"n":NaN,"s":"\\ud83d"}')
    problems = Problems()
    with JsonlFile(path, problems) as file:
        assert [row.data for row in file.forward()] == [{"n": 1}, {"n": None, "s": "\ufffd"}]
    assert [problem.message.split(" of ")[0] for problem in problems] == [
        f"Skipped line {n}" for n in (2, 3, 4)
    ]
    assert "secret" not in str(list(problems))


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch, direction):
    monkeypatch.setattr(limits, "LINE_BYTES", 100_000)
    path = tmp_path / "rows.jsonl"
    path.write_bytes(b"{}\n" + b"x" * 1_000_000 + b"\n{}\n")
    with JsonlFile(path, Problems()) as file, pytest.raises(SidecarError) as refusal:
        list(getattr(file, direction)())
    assert refusal.value.kind == "limitExceeded"


def test_looking_for_a_header_gives_up_on_a_file_of_another_kind(tmp_path):
    path = tmp_path / "rows.jsonl"
    for noise, expected in ((3, [{"n": 1}, {"n": 2}]), (300, [])):
        path.write_bytes(b"noise\n" * noise + b'{"n":1}\n{"n":2}\n')
        with JsonlFile(path, Problems()) as file:
            assert [row.data for row in file.opening()] == expected
