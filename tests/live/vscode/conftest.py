"""One window, with the packaged extension and the real server, serves all the tests of a file."""

import json
import shutil
from itertools import count
from pathlib import Path

import psutil
import pytest

from tests.live.child import eventually
from tests.live.vscode.helpers import ODD_TOOL
from tests.support.pi_session import PiSession
from tests.support.processes import has_ended

WINDOWS = {"ctxSidecar.windows": {"gpt-*": 10_000}}
SESSION_NUMBERS = count(1)


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    from tests.live.vscode.code_server import CodeServer

    home = tmp_path_factory.mktemp("vscode").resolve()
    agent = Path(__file__).parent / "agent_extension"
    with CodeServer(home, extensions=[agent], settings=WINDOWS) as code:
        yield code


@pytest.fixture(scope="module")
def project(code):
    """An untrusted folder, which would like a program of its own to be run as the server."""
    folder = code.home / "project"
    (folder / ".vscode").mkdir(parents=True)
    (folder / ".vscode" / "settings.json").write_text(
        json.dumps({"ctxSidecar.serverPath": str(folder / "decoy")})
    )
    (folder / "decoy").write_text(f"#!/bin/sh\ntouch '{folder}/decoy-ran'\n")
    (folder / "decoy").chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def shared_window(code, project):
    with code.window(project) as window:
        yield window


@pytest.fixture
def window(shared_window, code, tmp_path):
    """The window, with no session and no open editor."""
    shared_window.shows("no measurement yet")
    yield shared_window
    shared_window.page.screenshot(path=tmp_path / "last.png")  # for whoever reads a failure
    shared_window.page.keyboard.press("Escape")
    if shared_window.page.locator(".tabs-container .tab").count():
        shared_window.run("View: Close All Editor Groups")

    # The files go while no server runs, or it would store the last figure of a deleted transcript.
    old_server = psutil.Process(code.relay.server_id())
    code.relay.hold('"capabilities"')
    shared_window.run("Context: Restart Server")
    eventually(lambda: code.relay.is_holding() and has_ended(old_server))
    for folder in (".pi", ".omp", ".claude", ".codex", "sidecar"):
        shutil.rmtree(code.home / folder, ignore_errors=True)
    code.relay.release()


@pytest.fixture
def new_session(window, code, project):
    return lambda **options: PiSession(code.home, project, f"s{next(SESSION_NUMBERS)}", **options)


@pytest.fixture
def worked_session(new_session, window):
    """Two requests, of 1,000 and 2,000 tokens, with a call of the odd tool between them."""
    session = new_session()
    tools = [{"name": name, "description": "Does a thing.", "parameters": {}} for name in (ODD_TOOL, "read")]
    session.system({"preamble": "Be brief."}, tools)
    session.say("look at the tide table")
    session.reply(1000, calls=[("call1", ODD_TOOL, {"port": "Brest"})])
    session.result("call1", ODD_TOOL, "<h1>High water</h1> at noon. " * 20)
    session.reply(2000)
    window.shows("pi 2k/10k (assumed) 20%")
    return session
