"""A request's content, cut into blocks that each have one source. Counting turns blocks into parts."""

from collections.abc import Iterable
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json
from ctx_sidecar.protocol.base import Api, Category, Kind, Missing

Role = Literal["system", "user", "assistant", "tool"]
# What a stretch of instructions is there for, where that decides what can be done about it.
Purpose = Literal["instructionFile", "skillListing", "loadedSkill", "reminder"]

CATEGORIES: tuple[Category, ...] = get_args(Category)


class Image(Struct, frozen=True):
    width: int | None = None  # None where the picture is not at hand, or cannot be read
    height: int | None = None
    detail: str | None = None  # the request's own detail or resolution setting


class Subject(Struct, frozen=True):
    """What a tool call is about."""

    kind: Literal["file", "command", "pattern", "url", "other"]
    text: str


class Block(Struct, frozen=True):
    kind: Kind
    role: Role  # definitions have the role "system"
    category: Category
    group: str  # the tool's, server's, skill's, file's or section's name
    label: str  # names the block to a person; of all text it quotes only a subject
    text: str = ""  # never base64 or ciphertext
    source: str = ""  # where it sits or came from: "tools[3]", "messages[7]", a file's path
    message: int | None = None  # blocks with the same number share one message, and so its framing
    tool: str | None = None  # on a definition, call or result, the tool's name on the wire
    call_id: str | None = None
    entry_id: str | None = None  # the transcript entry that it came from
    data: Any = None  # a definition's name, description and parameters; a call's arguments
    image: Image | None = None
    opaque: bool = False  # sent, but of unknown size: encrypted content, or media that cannot be sized
    tokens: int | None = None  # an estimate, for content whose text is not on record
    tokens_from: str | None = None  # how that estimate was made
    signature_length: int = 0  # of thinking, in characters
    purpose: Purpose | None = None
    subject: Subject | None = None  # on a call and its result


class Prompt(Struct, frozen=True):
    blocks: list[Block]
    api: Api | None = None
    missing: list[Missing] = []  # empty means that every part of the request is known
    options: Json = {}  # the body's other fields, some of which add framing: tool_choice, thinking, ...


class Source(Struct, frozen=True):
    """Whose a block, or a stretch of its text, is."""

    category: Category
    group: str
    label: str | None = None  # by default the group
    kind: Kind | None = None  # by default unchanged
    purpose: Purpose | None = None


class Span(Struct, frozen=True):
    start: int
    end: int
    source: Source


def assign(block: Block, source: Source) -> Block:
    return replace(
        block,
        category=source.category,
        group=source.group,
        label=source.label or source.group,
        kind=source.kind or block.kind,
        purpose=source.purpose,
    )


def split(block: Block, spans: Iterable[Span]) -> list[Block]:
    """Cut a block at `spans`; the text between them keeps the block's own source.

    The pieces join to the original text, so nothing is lost or counted twice. Where spans overlap,
    the one that starts first keeps the overlap. White space between spans joins a neighbour.
    """
    cuts: list[tuple[int, Source | None]] = []
    position = 0
    for span in sorted(spans, key=lambda span: span.start):
        start = max(span.start, position)
        if span.end <= start:
            continue
        if block.text[position:start].strip():
            cuts.append((position, None))
        cuts.append((start if cuts else 0, span.source))
        position = span.end
    if not cuts:
        return [block]
    if block.text[position:].strip():
        cuts.append((position, None))
    ends = [start for start, _ in cuts[1:]] + [len(block.text)]
    pieces = []
    for (start, source), end in zip(cuts, ends, strict=True):
        piece = block if end - start == len(block.text) else replace(block, text=block.text[start:end])
        pieces.append(assign(piece, source) if source else piece)
    return pieces


def unknown_prompt(what: str) -> Prompt:
    return Prompt([], missing=[Missing(category, what) for category in CATEGORIES])
