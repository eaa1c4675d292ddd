"""The text that an attachment row stands for."""

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_text
from ctx_sidecar.kernels.claude_code.rows import parts_of

REMINDER_OPEN, REMINDER_CLOSE = "<system-reminder>\n", "\n</system-reminder>"

# The wording of reminders that older versions store only as facts: the median shortfall in public sessions.
_WORDING_TOKENS = {
    "task_reminder": 130,
    "todo_reminder": 130,
    "diagnostics": 80,
    "edited_text_file": 100,
    "date_change": 50,
}


def sent_parts(row: Json) -> list[Json]:
    """As the row stores them. Older versions store only the facts, without the wording round them."""
    if "rendered" not in row:
        attachment = as_dict(row.get("attachment"))
        text = _facts(attachment)
        texts = [{"type": "text", "text": REMINDER_OPEN + text + REMINDER_CLOSE}] if text.strip() else []
        return texts + _media(attachment)
    return [part for rendered in as_dicts(row["rendered"]) for part in parts_of(rendered)]


def unstored_wording(row: Json) -> int:
    """About how many tokens of this row's reminder were sent, and are not in the row."""
    return (
        0
        if "rendered" in row
        else _WORDING_TOKENS.get(as_text(as_dict(row.get("attachment")).get("type")), 0)
    )


def unwrapped(text: str) -> str:
    text = text.strip()
    if text.startswith(REMINDER_OPEN) and text.endswith(REMINDER_CLOSE):
        return text[len(REMINDER_OPEN) : -len(REMINDER_CLOSE)]
    return text


def _facts(attachment: Json) -> str:
    content = attachment.get("content")
    match attachment.get("type"):
        case "skill_listing" | "directory" | "selected_lines_in_ide" | "hook_additional_context":
            return _lines(content)
        case "agent_listing_delta" | "deferred_tools_delta":
            return _lines(attachment.get("addedLines"))
        case "mcp_instructions_delta":
            return _lines(attachment.get("addedBlocks"))
        case "invoked_skills":
            skills = as_dicts(attachment.get("skills"))
            return "\n\n".join(
                f"### Skill: {as_text(s.get('name'))}\n{_lines(s.get('content'))}" for s in skills
            )
        case "file":
            return _lines(as_dict(as_dict(content).get("file")).get("content"))
        case "nested_memory":
            return _lines(as_dict(content).get("content"))
        case "edited_text_file":
            return _lines(attachment.get("snippet"))
        case "task_reminder" | "todo_reminder":
            tasks = as_dicts(content)
            return _lines(
                [
                    f"[{as_text(t.get('status'))}] {as_text(t.get('subject') or t.get('content'))}"
                    for t in tasks
                ]
            )
        case "diagnostics":
            found = (
                each
                for file in as_dicts(attachment.get("files"))
                for each in as_dicts(file.get("diagnostics"))
            )
            return _lines([each.get("message") for each in found])
        case "queued_command":
            return _lines(attachment.get("prompt"))
    return ""


def _media(attachment: Json) -> list[Json]:
    """The images and documents that are sent beside its text."""
    if attachment.get("type") == "queued_command":
        return [part for part in as_dicts(attachment.get("prompt")) if part.get("type") != "text"]
    content = as_dict(attachment.get("content"))
    file = as_dict(content.get("file"))
    if attachment.get("type") != "file" or not as_text(file.get("base64")):
        return []
    kind, media_type = (
        ("document", "application/pdf") if content.get("type") == "pdf" else ("image", file.get("type"))
    )
    return [{"type": kind, "source": {"type": "base64", "media_type": media_type, "data": file["base64"]}}]


def _lines(value: object) -> str:
    items = as_list(value) or [value]
    return "\n".join(filter(None, (as_text(item) or as_text(as_dict(item).get("text")) for item in items)))
