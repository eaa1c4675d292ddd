import msgspec
import pytest

from ctx_sidecar.queries.methods import QUICK_METHODS, SLOW_METHODS
from ctx_sidecar.queries.sidecar import Sidecar
from tests.support.pi_session import PiSession


@pytest.fixture
def ask(workspace):
    """Calls a protocol method as the server's child process does, and gives its JSON."""
    sidecar = Sidecar(str(workspace))

    def call(name, session=None, **params):
        method = (QUICK_METHODS | SLOW_METHODS)[f"context/{name}"]
        params |= {"session": session.ref} if session else {}
        return msgspec.to_builtins(method.run(sidecar, msgspec.convert(params, method.params)))

    return call


@pytest.fixture
def pi(home, workspace):
    """A session whose transcript holds its prompt and tools, so that every part is known."""
    session = PiSession(home, workspace)
    session.system({"role": "You help."})
    return session
