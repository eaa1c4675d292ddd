"""The sources that kernels have in common, and ways to find the spans of a text that belong to each."""

import re
from collections.abc import Callable, Iterable, Iterator

from ctx_sidecar.core.prompt.content import Source, Span

SUMMARY = Source("conversation", "summaries", "summary", "summary")
SUBAGENT_REPORT = Source("conversation", "subagent reports", "subagent report", "message")
ENVIRONMENT = Source("systemPrompt", "environment", kind="instructions")
REMINDER = Source("systemPrompt", "reminders", "reminder", "instructions", "reminder")
# The wording round a list, which belongs to none of its members.
SKILL_LISTING = Source("skills", "skill listing", kind="instructions", purpose="skillListing")
MCP_LISTING = Source("connectors", "MCP listing")

# An opener, a closer and a source, as `enclosed` takes them.
Enclosure = tuple[str, str, Callable[[str], Source]]

_MCP_PREFIX = "mcp__"


def instruction_file(path: str) -> Source:
    return Source("systemPrompt", path, kind="instructions", purpose="instructionFile")


def attached_file(label: str | None) -> Source:
    return Source("conversation", "files", label, "file")


def listed_skill(name: str) -> Source:
    return Source("skills", name, f"{name} (listing)", "definition", "skillListing")


def skill_body(name: str) -> Source:
    return Source("skills", name, kind="instructions", purpose="loadedSkill")


def server_instructions(server: str) -> Source:
    return Source("connectors", server, f"{server} instructions", "instructions")


def server_of(tool: str) -> str | None:
    """The server in `mcp__<server>__<tool>`."""
    server = tool.removeprefix(_MCP_PREFIX).partition("__")[0]
    return server if server and tool.startswith(_MCP_PREFIX) else None


def server_leading(tool: str, servers: Iterable[str], not_in_names: re.Pattern[str]) -> str:
    """The server in `<server>_<tool>`: the longest known one that fits, or else up to the first underscore.

    `not_in_names` matches what the kernel turns into underscores when it names a tool.
    """
    fitting = (server for server in servers if tool.startswith(not_in_names.sub("_", server) + "_"))
    return max(fitting, key=len, default=tool.lstrip("_").partition("_")[0])


def each(
    pattern: re.Pattern[str], text: str, start: int, end: int, source: Callable[[str], Source]
) -> list[Span]:
    """A span for each match, whose first group names its source."""
    return [Span(*found.span(), source(found[1])) for found in pattern.finditer(text, start, end)]


def enclosed(
    opener: str, closer: str, text: str, start: int, end: int, source: Callable[[str], Source]
) -> Iterator[Span]:
    """A span from each opener, whose first group names its source, to the next closer.

    Both are patterns, and `{}` in the closer stands for that name. One pattern for both would search to the
    end of the text again for each opener that is never closed.
    """
    while opened := re.compile(opener, re.MULTILINE).search(text, start, end):
        ending = re.compile(closer.format(re.escape(opened[1])), re.MULTILINE)
        if not (closed := ending.search(text, opened.end(), end)):
            return
        start = closed.end()
        yield Span(opened.start(), start, source(opened[1]))


def sections(table: Iterable[Enclosure], text: str) -> Iterator[Span]:
    for opener, closer, source in table:
        yield from enclosed(opener, closer, text, 0, len(text), source)


def headed(headings: Iterable[re.Match[str]], end: int) -> Iterator[tuple[re.Match[str], int]]:
    """Each heading with the end of its section, which is where the next one starts."""
    found = list(headings)
    return zip(found, [*(later.start() for later in found[1:]), end], strict=False)


def each_to_next(headings: Iterable[re.Match[str]], end: int, source: Callable[[str], Source]) -> list[Span]:
    """A span from each heading, whose first group names its source, to the next heading."""
    return [Span(heading.start(), stop, source(heading[1])) for heading, stop in headed(headings, end)]


def whole(text: str, source: Source | None) -> list[Span]:
    return [Span(0, len(text), source)] if source else []


def filled(start: int, end: int, rest: Source, inner: Iterable[Span]) -> Iterator[Span]:
    """The inner spans, with all else from `start` to `end` given to `rest`."""
    for span in inner:
        yield Span(start, span.start, rest)
        yield span
        start = span.end
    yield Span(start, end, rest)


def tagged(text: str, tag: str) -> tuple[int, int] | None:
    """Where the first `<tag>` that stands on a line of its own begins and ends."""
    start = f"\n{text}".find(f"\n<{tag}>\n")
    end = text.find(f"\n</{tag}>", start) if start >= 0 else -1
    return (start, end + len(tag) + 4) if end >= 0 else None
