"""What one of Copilot CLI's events is."""

from itertools import accumulate
from typing import NamedTuple

from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_name, as_text, as_time
from ctx_sidecar.files.jsonl import JsonRow

SKILL_TEXTS = ("skill.context_delivered", "skill.context_delivered_ref")

_READ = """
    abort assistant.message assistant.turn_start session.compaction_complete session.compaction_start
    session.context_cleared session.error session.model_change session.resume session.shutdown session.start
    session.truncation session.usage_record skill.invoked system.message system.notification
    tool.execution_complete user.message
"""
# Any other type is taken for a turn only if it looks like one, as these would.
_BOOKKEEPING = """
    assistant.reasoning assistant.turn_end assistant.usage human_response.recorded session.completion_receipt
    session.info session.mode_notice_delivered session.task_complete session.usage_checkpoint
    session.usage_info session.warning skill.invoked_ref tool.execution_start tool.user_requested
"""
_KNOWN = frozenset((*_READ.split(), *_BOOKKEEPING.split(), *SKILL_TEXTS))
_KNOWN_FAMILIES = ("external_tool.", "hook.", "model.", "permission.", "session.schedule_", "subagent.")


class Quota(NamedTuple):
    messages: int
    characters: int

    def take(self, texts: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """As many of these ids and texts as fit, from the first on."""
        sizes = accumulate(len(text) for _, text in texts[: self.messages])
        return texts[: sum(size <= self.characters for size in sizes)]


# How much of the user's own messages goes with a summary.
QUOTED_FIRST, QUOTED_LAST = Quota(3, 6_000), Quota(16, 24_000)


class CopilotEvent(NamedTuple):
    type: str
    id: str
    at: float
    data: Json
    agent: str | None  # None for the session's own


def event_of(row: JsonRow) -> CopilotEvent:
    fields, data = row.data, as_dict(row.data.get("data"))
    # Before events had an `agentId`, a subagent's named the call that started it.
    agent = as_name(fields.get("agentId")) or as_name(data.get("parentToolCallId"))
    event_id = as_name(fields.get("id")) or str(row.offset)
    return CopilotEvent(as_text(fields.get("type")), event_id, as_time(fields.get("timestamp")), data, agent)


def unknown_type(fields: Json) -> str | None:
    kind = as_text(fields.get("type"))
    return None if kind in _KNOWN or kind.startswith(_KNOWN_FAMILIES) else kind


def token_usage(usage: Json) -> TokenUsage | None:
    """`inputTokens` includes the cached ones. `cost` counts premium requests, and not dollars."""
    total = as_count(usage.get("inputTokens"))
    if not total:
        return None
    return TokenUsage(
        input=total,
        cached=min(as_count(usage["cacheReadTokens"]), total) if "cacheReadTokens" in usage else None,
        cache_written=min(as_count(usage.get("cacheWriteTokens")), total),
        output=as_count(usage.get("outputTokens")),
        reasoning=as_count(usage.get("reasoningTokens")),
    )


def is_typed(message: Json) -> bool:
    """Whether a `user.message` starts a turn, as opposed to a skill's text or a nudge to go on."""
    return not (as_text(message.get("source")).startswith("skill-") or message.get("isAutopilotContinuation"))
