"""Questions about parts that several analyses ask."""

from collections.abc import Iterable

from ctx_sidecar.core.prompt.cohorts import PartWithBlock
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import Labels, marked, tr
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.protocol.base import Category, Kind, Missing
from ctx_sidecar.protocol.breakdown import Breakdown, Part

KIND_LABELS = Labels[Kind](
    {
        "instructions": marked("instructions"),
        "definition": marked("definition"),
        "message": marked("message"),
        "thinking": marked("thinking"),
        "toolCall": marked("tool call"),
        "toolResult": marked("tool result"),
        "file": marked("file"),
        "image": marked("image"),
        "summary": marked("summary"),
    }
)


def is_same(was: PartWithBlock, now: PartWithBlock) -> bool:
    if was.part.id != now.part.id:
        return False
    return was.block.text == now.block.text and was.block.image == now.block.image


def size_of(some: Iterable[PartWithBlock]) -> int:
    return sum([part.tokens or 0 for part, _ in some])


def by_size(parts: Iterable[Part]) -> list[Part]:
    """The largest first, and those of unknown size last."""
    return sorted(parts, key=lambda part: 1 if part.tokens is None else -part.tokens)


def whole_size(request: CountedRequest | Breakdown) -> int:
    """What shares are taken of. Where we count more than the provider did, they still add up to one."""
    return max(request.total or request.estimated_total or 0, request.counted)


def is_users_own(part: Part) -> bool:
    return part.group == "user messages"


def is_configured(part: Part) -> bool:
    """Whether a part comes from the kernel's configuration, and not from something that happened."""
    return part.kind in ("instructions", "definition")


def lacks(request: CountedRequest, category: Category) -> bool:
    return any(gap.category == category for gap in request.missing)


def may_hide(gaps: Iterable[Missing], part: Part) -> bool:
    """Whether a request with these gaps could have held this part unseen."""
    category = part.category if is_configured(part) else "conversation"
    return any(gap.category == category for gap in gaps)


def gaps_beyond(request: CountedRequest, other: CountedRequest) -> list[Missing]:
    """What is unknown of `request`, and may be known of `other`."""
    gaps = [gap for gap in request.missing if gap.category != "conversation" and gap not in other.missing]
    unseen = [gap for gap in request.missing if gap.category == "conversation"]
    if request.origin == "recorded":  # such a body leaves whole turns with the provider, more each time
        return gaps + unseen
    # One transcript shows the same kinds of message on both sides, whatever it leaves out between them.
    if request.origin == other.origin and any(part.category == "conversation" for part in request.parts):
        return gaps
    return gaps + [gap for gap in unseen if gap not in other.missing]


def name_of(part: Part) -> str:
    """A part in a sentence: "read src/app.py (tool result, request 12)"."""
    label, kind = one_line(part.label, 120), KIND_LABELS[part.kind]
    notes = ["" if kind in label or part.kind == "message" else kind, arrival_of(part)]
    return f"{label} ({', '.join(filter(None, notes))})" if any(notes) else label


def arrival_of(part: Part) -> str:
    return tr("request {number}", number=part.first_request) if part.first_request else ""


def excerpt(text: str, length: int = 160) -> str:
    return one_line(" ".join(text[: 10 * length].split()), length)
