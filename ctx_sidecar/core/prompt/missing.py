"""What a request lacks, as a client is told of it."""

from msgspec.structs import replace

from ctx_sidecar.core.text.language import marked, tr, voice
from ctx_sidecar.protocol.base import Category, Missing

ONLY_A_FIGURE = Missing("conversation", marked("Only a total is on record, and no request's content"))
NOT_IN_TRANSCRIPT: dict[Category, str] = {
    "systemPrompt": marked("The system prompt is not in the transcript"),
    "tools": marked("Tool definitions are not in the transcript"),
    "connectors": marked("MCP definitions and instructions are not in the transcript"),
    "skills": marked("The skill listing is not in the transcript"),
}

_SETUP_COMMAND = "ctx-sidecar setup "


def not_in_transcript(*categories: Category) -> list[Missing]:
    return [Missing(category, NOT_IN_TRANSCRIPT[category]) for category in categories]


def translated(gaps: list[Missing]) -> list[Missing]:
    return [replace(gap, what=tr(gap.what)) for gap in gaps] if voice().catalogue else gaps


def setup_command(kernel: str) -> str:
    return _SETUP_COMMAND + kernel


def mending_setup(gap: Missing) -> str | None:
    """The kernel whose setup would fill the gap."""
    return gap.fix.removeprefix(_SETUP_COMMAND) if gap.fix and gap.fix.startswith(_SETUP_COMMAND) else None


def as_advised(gaps: list[Missing]) -> list[Missing]:
    """Without the fixes that need our command line, if the user has none."""
    if voice().advises_commands:
        return gaps
    return [replace(gap, fix=None) if mending_setup(gap) else gap for gap in gaps]
