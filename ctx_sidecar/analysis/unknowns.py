"""What a request holds beyond the parts that have a size."""

from collections import Counter
from collections.abc import Iterable
from operator import attrgetter

from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import Labels, marked, tr
from ctx_sidecar.core.text.wording import listed, plural
from ctx_sidecar.protocol.base import Category, Kind
from ctx_sidecar.protocol.breakdown import Breakdown, Part

FRAMING_NOTE = marked("the tags around messages and calls")

_UNRECORDED = Labels[Category](
    {"systemPrompt": marked("the system prompt"), "tools": marked("tool definitions")}
)
_UNSIZED = Labels[Kind](
    {
        "thinking": marked("hidden thinking"),
        "summary": marked("an encrypted summary"),
        "definition": marked("definitions that are not on record"),
        "toolResult": marked("results that only the provider holds"),
        "image": marked("images"),
        "file": marked("documents"),
    }
)
_MAYBE_GONE = marked("what is left of earlier parts")


def unsized(parts: Iterable[Part]) -> Counter[str]:
    """How many parts of each sort were sent, and are of unknown size."""
    unknown = [part for part in parts if part.tokens is None and not part.maybe_gone]
    return Counter(_UNSIZED.get(part.kind, tr("encoded content")) for part in unknown)


def unsized_sentence(parts: Iterable[Part]) -> str | None:
    sorts = [f"{sort} ({plural(count, 'part')})" for sort, count in unsized(parts).most_common()]
    return tr("The size of {names}", names=listed(sorts)) if sorts else None


def remainder_holds(request: CountedRequest | Breakdown) -> str:
    """What is known to lie in the unattributed tokens beyond the framing. Empty if nothing is."""
    gaps = {gap.category for gap in request.missing}
    sorts = [name for category, name in _UNRECORDED.items() if category in gaps]
    sorts += [tr(_MAYBE_GONE)] if any(map(attrgetter("maybe_gone"), request.parts)) else []
    # Where all definitions are missing, those of single tools need no mention.
    sorts += [
        sort for sort in unsized(request.parts) if "tools" not in gaps or sort != _UNSIZED["definition"]
    ]
    return listed(sorts)
