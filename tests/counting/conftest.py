import pytest

from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.counting.counter import Counter


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def measure(cache):
    """Measures with a new Counter each time, as a restarted process would."""

    def run(model, *blocks, api=None, options=None, tokenizers=None, **arguments):
        counter = Counter(Settings(tokenizers=tokenizers or {}), cache)
        return counter.measure(Prompt(list(blocks), api, options=options or {}), model, **arguments)

    return run
