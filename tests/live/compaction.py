"""Checks that a real kernel compacts where usage says that it will."""

from tests.live.child import eventually
from tests.live.stub_model import Reply, Usage

# A kernel adds its own estimate of the last reply and the new prompt.
_SLACK = 1500
# Long enough to be worth a summary. Kernels cut off a reply that repeats itself.
_COUNTING = " ".join(map(str, range(200)))


def assert_compacts_at(direct, turn, field, point):
    """`turn(text, reply)` runs a whole turn."""

    def has_compacted_after(used):
        turn("Count the boats.", Reply(_COUNTING, usage=Usage(used)))
        turn("And now?", Reply("It is falling.", usage=Usage(20_000 + used % 1000)))
        eventually(direct.usage, lambda usage: (usage["sample"] or {}).get("used") == 20_000 + used % 1000)
        with direct.view(None) as view:
            return any(getattr(step, "kind", None) == "compaction" for step in view.steps())

    assert not has_compacted_after(point - _SLACK)
    assert direct.usage()[field] == point
    assert has_compacted_after(point + 1)
    assert direct.usage()[field] == point
