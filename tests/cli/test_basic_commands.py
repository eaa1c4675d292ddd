import json
import os
import subprocess
import sys
from contextlib import closing

import pytest

from ctx_sidecar.cli import COMMANDS, main
from tests.cli.test_watch import Watch, start
from tests.support.client import PATIENCE, clean_environment
from tests.support.pi_session import PiSession


@pytest.fixture
def run(capsys, monkeypatch, workspace):
    monkeypatch.chdir(workspace)

    def run(*arguments):
        status = main(list(map(str, arguments)))
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run


def test_usage_takes_the_current_folder_a_folder_a_path_or_an_id(run, pi, workspace):
    pi.turn(64_000)
    for name in ([], [workspace], [pi.path], ["s1"]):
        assert run("usage", *name)[1].splitlines()[0] == "pi 64k/128k (assumed) 50%"


def test_json_has_the_protocols_shapes(run, direct, pi, workspace):
    pi.turn(1000)
    assert json.loads(run("usage", "--json")[1]) == direct.usage_with_next()
    assert json.loads(run("sessions", "--json")[1]) == direct.ask("context/sessions", {"cwd": str(workspace)})


def test_an_empty_folder_is_no_failure_but_a_missing_session_is(run):
    assert run("usage")[0] == run("sessions")[0] == 0
    assert run("usage", "nobody") == (2, "ctx-sidecar: No session has the id 'nobody'\n")


def test_sessions_shows_titles_as_text_and_a_session_with_its_subagents(run, home, workspace, pi, omp):
    pi.add("session_info", name="\x1b]0;owned\x07 项目")
    PiSession(home, workspace, "sub", kernel="omp", folder=omp.path.with_suffix(""))
    listing = run("sessions")[1]
    assert ("项目" in listing, "\x1b" in listing, "subagent of o1" in listing) == (True, False, True)
    assert [session["id"] for session in json.loads(run("sessions", "o1", "--json")[1])["sessions"]] == [
        "o1",
        "sub",
    ]


def test_setup_says_when_a_kernel_needs_none(run):
    status, message = run("setup", "codex")
    assert (status, "nothing to set up for Codex" in message) == (2, True)


def test_doctor_says_what_to_do_until_it_is_done(run, home, pi):
    pi.turn(1000)
    advice = "Run `ctx-sidecar setup pi`"
    assert (str(pi.path) in run("doctor")[1], advice in run("doctor")[1]) == (True, True)
    assert (run("setup", "pi", "--dry-run")[1].startswith("Would"), advice in run("doctor")[1]) == (
        True,
        True,
    )
    assert (run("setup", "pi")[0], advice in run("doctor")[1]) == (0, False)
    assert "already set up" in run("setup", "pi")[1]
    assert (run("setup", "pi", "--remove")[0], advice in run("doctor")[1]) == (0, True)
    (home / "sidecar" / "settings.toml").write_text("warningPercent = 0")
    assert "`warningPercent`" in run("doctor")[1]


@pytest.mark.skipif(os.name == "nt", reason="npm installs commands another way there")
def test_doctor_names_the_installed_version_without_running_the_kernel(run, home, monkeypatch):
    command = home / "package" / "bin" / "pi"
    command.parent.mkdir(parents=True)
    command.touch(0o755)
    (home / "package" / "package.json").write_text('{"version": "9.9.9", "bin": {"pi": "bin/pi"}}')
    monkeypatch.setenv("PATH", str(command.parent))
    assert "9.9.9; the newest tested is 1." in run("doctor")[1]


# Python loads this into every process that starts, so it covers the server and its child too.
NETWORK_ALARM = """
import os, sys
def alarm(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        if os.name != "nt" or event != "socket.connect":  # asyncio connects to itself there
            with open({log!r}, "a") as log:
                log.write(event + "\\n")
            raise OSError("no network")
sys.addaudithook(alarm)
"""


def test_no_command_opens_a_network_connection(home, workspace, pi):
    pi.turn(1000)
    pi.set_model("claude-sonnet-4-5")
    pi.turn(2000)
    log = home / "network.log"
    (home / "sitecustomize.py").write_text(NETWORK_ALARM.format(log=str(log)))
    environment = clean_environment(home, PYTHONPATH=str(home))
    extra = {"find": ["hello"], "check": ["--budget", "9000"], "setup": ["pi"], "forget": ["--all"]}
    extra["acp"] = ["--", sys.executable, "-c", ""]

    def python(*arguments):
        options = {
            "env": environment,
            "cwd": workspace,
            "input": b"",
            "capture_output": True,
            "timeout": PATIENCE,
        }
        return subprocess.run([sys.executable, *arguments], check=False, **options)

    watch = Watch(start(home, workspace, PYTHONPATH=str(home)))  # it does not end by itself
    with closing(watch):
        watch.until(lambda frame: "What fills it" in frame)
    for command in [name for name in COMMANDS if name != "watch"]:
        result = python("-m", "ctx_sidecar", command, *extra.get(command, []))
        assert (command, result.returncode, result.stderr) == (command, 0, b"")
    assert not log.exists()
    python("-c", "import socket; socket.getaddrinfo('localhost', 1)")
    assert log.exists(), "the alarm itself does not work"
