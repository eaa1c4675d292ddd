"""What every command's output has in common."""

import json

from tests.support.client import run_cli


def test_json_escapes_what_a_terminal_would_obey(home, pi):
    model = "模型\x7f\x9b31m\u202e\u2028\u2066"
    pi.turn(1000)
    pi.set_model(model)
    output = run_cli(home, "usage", pi.path, "--json").stdout
    assert r"模型\u007f\u009b31m\u202e\u2028\u2066" in output
    assert json.loads(output)["identity"]["model"] == model


def test_piped_text_is_utf8(home, pi):
    pi.turn(1000)
    pi.set_model("模型")
    assert "模型" in run_cli(home, "usage", pi.path).stdout
