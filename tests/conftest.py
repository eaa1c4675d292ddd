import os
import time
from contextlib import ExitStack

import pytest

from tests.support.client import Client, clean_environment
from tests.support.clock import CLOCK
from tests.support.direct import Direct
from tests.support.pi_session import PiSession


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A fresh HOME and a clean environment, for the test's own process too."""
    folder = tmp_path.resolve() / "home"
    environment = clean_environment(folder)
    for name in list(os.environ):
        if not name.startswith(("PYTEST_", "CTX_TEST_")):
            monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return folder


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The builders' clock. The product reads it too, so that what it records falls between their rows."""
    CLOCK.reset()
    monkeypatch.setattr(time, "time", CLOCK.time)
    return CLOCK


@pytest.fixture
def workspace(home):
    folder = home / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def start_server(home, workspace):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Client(home, workspace, **options))


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def direct(workspace):
    return Direct(workspace)


@pytest.fixture
def pi(home, workspace):
    return PiSession(home, workspace)


@pytest.fixture
def omp(home, workspace):
    return PiSession(home, workspace, "o1", kernel="omp")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A live test that is skipped has shown nothing, so it fails."""
    report = yield
    if report.skipped and item.get_closest_marker("live"):
        report.outcome = "failed"
    return report
