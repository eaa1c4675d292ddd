"""What one of Qwen Code's rows is."""

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.providers.usage import read_usage

MESSAGES = ("user", "assistant", "tool_result")

_SYSTEM_SUBTYPES = frozenset(
    """
    at_command attribution_snapshot background_task_completed branch_checkpoint chat_compression custom_title
    file_history_snapshot goal_state goal_turn_end parent_session rewind session_artifact_event
    session_artifact_snapshot session_model session_source session_sources_snapshot slash_command turn_result
    ui_telemetry user_text_elements
    """.split()  # noqa: SIM905
)
# In the id of a turn's request, this stands between the session and the turn's number.
_TURN_MARK = "########"
_OWN_AGENTS = "managed-"  # such as the one that updates its memory. They have no file
_TELEMETRY_COUNTS = {
    "promptTokenCount": "input_token_count",
    "cachedContentTokenCount": "cached_content_token_count",
    "candidatesTokenCount": "output_token_count",
}


def is_qwens(row: Json) -> bool:
    """Claude Code's rows have the same ids, but their messages have `content`."""
    has_ids = as_name(row.get("uuid")) and as_name(row.get("sessionId")) and "parentUuid" in row
    return bool(has_ids and ("parts" in as_dict(row.get("message")) or "systemPayload" in row))


def kind_of(row: Json) -> str:
    """A message's type, or a system row's subtype."""
    return as_text(row.get("subtype" if row.get("type") == "system" else "type"))


def unknown_type(row: Json) -> str | None:
    kind = kind_of(row)
    return None if kind in MESSAGES or kind in _SYSTEM_SUBTYPES else kind


def parts_of(row: Json) -> list[Json]:
    return as_dicts(as_dict(row.get("message")).get("parts"))


def text_of(row: Json) -> str:
    return "".join(as_text(part.get("text")) for part in parts_of(row))


def payload_of(row: Json) -> Json:
    return as_dict(row.get("systemPayload"))


def is_typed(row: Json) -> bool:
    """Notifications and scheduled prompts are sent as the user's too."""
    return row.get("subtype") is None and row.get("provenance") in (None, "real_user")


def command_run_locally(row: Json) -> str | None:
    """Over ACP a slash command is first written as a message. This row then says that it was none."""
    payload = payload_of(row)
    is_local = payload.get("phase") == "result" and not payload.get("sentToModel")
    return as_name(payload.get("rawCommand")) if is_local else None


def token_usage(metadata: Json) -> TokenUsage | None:
    """Through OpenAI's API, the thoughts are among the candidates' tokens already. The total shows it."""
    usage = read_usage(metadata)
    total = metadata.get("totalTokenCount")
    is_twice = usage and usage.input + usage.output - usage.reasoning == total
    return replace(usage, output=usage.output - usage.reasoning) if usage and is_twice else usage


def is_about_turn(telemetry: Json) -> bool:
    return _TURN_MARK in as_text(telemetry.get("prompt_id")) and not telemetry.get("subagent_name")


def side_call_usage(telemetry: Json) -> TokenUsage | None:
    """Telemetry also repeats the turns' requests and the subagents', which have rows of their own."""
    agent = as_text(telemetry.get("subagent_name"))
    if is_about_turn(telemetry) or (agent and not agent.startswith(_OWN_AGENTS)):
        return None
    return read_usage({name: telemetry.get(key) for name, key in _TELEMETRY_COUNTS.items()})
