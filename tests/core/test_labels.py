import random
import re
from itertools import product

import pytest

from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.labels import _SECRET, labelled, masked, short_path

WORKSPACE = "/home/dev/harbour"


def label(arguments, workspace=WORKSPACE):
    call = blocks.tool_call("tool", "c1", arguments)
    named_call, named_result = labelled([call, blocks.tool_result(call, "c1", "done")], workspace)
    assert named_call.label == named_result.label
    return named_call.label.removeprefix("tool").strip()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"command": "git log --stat", "description": "Show the log"}, "git log --stat"),
        ({"cmd": f"cd {WORKSPACE} && pytest\n  -q {WORKSPACE}/tests"}, "pytest -q tests"),
        ({"command": ["bash", "-lc", "ls -a"]}, "ls -a"),
        ({"command": ["rg", "two words"]}, "rg 'two words'"),
        ({"command": "cd src;"}, "cd src"),
        ({"file_path": f"{WORKSPACE}/src/app.py", "offset": 120}, "src/app.py:120"),
        ({"path": "/home/dev/harbour-2/app.py"}, "~/harbour-2/app.py"),
        ({"path": WORKSPACE}, "."),
        ({"pattern": "def tide", "path": f"{WORKSPACE}/src"}, "def tide in src"),
        ({"url": "https://example.org/tides", "prompt": "Sum it up"}, "https://example.org/tides"),
        ({"description": "Review the diff", "prompt": "A long brief"}, "Review the diff"),
        ("*** Begin Patch\n*** Update File: src/app.py\n@@", "src/app.py"),
        ('text(await tools.exec_command({cmd:"cat \\"a b\\"",login:false}))', 'cat "a b"'),
        ({"todos": [{"content": "Chart the bay", "status": "open"}]}, "Chart the bay"),
        ({"taskId": "3", "status": "done"}, "done"),
        ({}, ""),
    ],
)
def test_a_call_and_its_result_are_named_by_their_subject(arguments, expected):
    assert label(arguments) == expected


def test_windows_paths_are_relative_with_either_slash():
    for path in ("C:\\Users\\dev\\harbour\\app.py", "C:/Users/dev/harbour/app.py"):
        assert label({"path": path}, "C:\\Users\\dev\\harbour") == "app.py"


@pytest.mark.parametrize(
    "command",
    [
        "curl -H 'Authorization: Bearer hunter2' localhost",
        "DB_PASSWORD=hunter2 make",
        "export SERVICE_KEY='hunter2'",
        "git clone https://dev:hunter2@example.org/a",
        "curl -u dev:hunter2 localhost",
        "curl 'localhost/?key=hunter2&q=1'",
        "deploy --token hunter2",
        "login sk-hunter2hunter2hunter2",
    ],
)
def test_what_may_be_a_credential_is_masked(command):
    assert "hunter2" not in label({"command": command})
    assert "***" in label({"command": command})


def test_the_quick_look_for_credentials_lets_none_pass():
    """It tries each word that the full pattern holds, in each of the places where one can stand."""
    words = re.findall("[A-Za-z_]+", _SECRET.pattern)
    words += ["password", "passwd", "api-key", "access_key", "ghp", "ghs", "xoxb"]
    forms = [
        "{}=x",
        "a --{} x",
        "a -{} b:c",
        "{} x",
        "?{}=x",
        "{}://a:b@c",
        "{}_" + "x" * 16,
        "{}-" + "x" * 16,
    ]
    for word, form in product(words, forms):
        text = form.format(word)
        assert ("***" in masked(text)) == bool(_SECRET.search(text)), text


@pytest.mark.parametrize("seed", range(5))
def test_however_long_a_path_is_its_name_stays(seed):
    chance = random.Random(seed)
    folders = (
        "".join(chance.choices("ab文é-", k=chance.randint(1, 30))) for _ in range(chance.randint(1, 12))
    )
    path = "/".join(["", *folders, "tide_table.py"])
    for shown in (short_path(path, WORKSPACE), label({"command": f"wc -l {path}"})):
        assert shown.endswith("/tide_table.py")
        assert len(shown) <= 72
