"""Only serving usage stores a sample."""

import pytest

from ctx_sidecar.methods import METHODS

PARAMS = {"context/find": {"text": "hello"}, "context/check": {"budgets": {"total": 1}}}
READS = [name for name, method in METHODS.items() if method.given == "view" and name != "context/partText"]


@pytest.mark.parametrize("method", [*READS, "context/sessions"])
def test_a_read_leaves_no_sample_behind(direct, pi, method):
    pi.turn(1000)
    pi.turn(2000)
    direct.ask(method, PARAMS.get(method))
    assert list(direct.sidecar.folder.samples.glob("*")) == []


@pytest.mark.parametrize("serve", ["usage", "usage_with_next"])
def test_usage_that_was_served_outlives_the_transcript(direct, pi, serve):
    pi.turn(1000)
    getattr(direct, serve)()
    pi.path.unlink()
    usage = direct.usage()
    assert (usage["sample"]["used"], usage["staleReasons"]) == (1000, ["transcriptGone"])
