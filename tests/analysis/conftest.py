import pytest


@pytest.fixture
def ask(direct):
    """`ask("diff", session, **params)` gives the JSON of `context/diff`."""

    def call(name, session=None, **params):
        return direct.ask(f"context/{name}", params | ({"session": session.ref} if session else {}))

    return call


@pytest.fixture
def pi(pi):
    """Here the transcript holds its prompt and tools, so that every part is known."""
    pi.system({"role": "You help."})
    return pi
