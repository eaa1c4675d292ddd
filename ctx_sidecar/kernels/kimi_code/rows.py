"""What one of Kimi Code's rows is."""

from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_dicts, as_text

LOOP_EVENT = "context.append_loop_event"

_READ = """
    agent.switched config.update context.append_loop_event context.append_message context.apply_compaction
    context.clear context.undo forked llm.request llm.tools_snapshot metadata profile.bind usage.record
"""
# The first repeats the context's messages. `turn.prompt` is no turn, since an undo leaves it standing.
_BOOKKEEPING = """
    agent.message.appended agent.turn.ended agent.turn.started context.undone interruptionReminder.recorded
    mcp.tools_discovered plugin.session_start
"""
_KNOWN = frozenset(f"{_READ} {_BOOKKEEPING}".split())
_KNOWN_FAMILIES = tuple(
    f"{family}."
    for family in """
    cron file_history full_compaction goal interaction permission plan plan_mode prompt runtime subagent task
    token_counting tools turn
    """.split()  # noqa: SIM905
)


def kind_of(row: Json) -> str:
    """A row's type, or the type of the loop's event that it holds."""
    return as_text((event_of(row) if row.get("type") == LOOP_EVENT else row).get("type"))


def event_of(row: Json) -> Json:
    return as_dict(row.get("event"))


def unknown_type(row: Json) -> str | None:
    kind = as_text(row.get("type"))
    return None if kind in _KNOWN or kind.startswith(_KNOWN_FAMILIES) else kind


def origin_of(message: Json) -> Json:
    return as_dict(message.get("origin"))


def is_typed(message: Json) -> bool:
    """A skill or a command that the user called by its name counts too."""
    origin = origin_of(message)
    is_users = origin.get("kind") in (None, "user") or origin.get("trigger") == "user-slash"
    return message.get("role") == "user" and is_users


def text_of(message: Json) -> str:
    return "".join(as_text(part.get("text")) for part in as_dicts(message.get("content")))


def token_usage(usage: Json) -> TokenUsage | None:
    cached, written = as_count(usage.get("inputCacheRead")), as_count(usage.get("inputCacheCreation"))
    total = as_count(usage.get("inputOther")) + cached + written
    return TokenUsage(total, cached, written, as_count(usage.get("output"))) if total else None
