"""The text that an attachment row stands for."""

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_text
from ctx_sidecar.kernels.claude_code.rows import SENT_ATTACHMENTS, attachment_type, parts_of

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
    """The content parts that the row sent. Older versions store only the facts, without their wording."""
    if "rendered" not in row:
        attachment = as_dict(row.get("attachment"))
        text = _facts(attachment_type(row), attachment)
        texts = [{"type": "text", "text": REMINDER_OPEN + text + REMINDER_CLOSE}] if text.strip() else []
        return texts + _media(attachment)
    return [part for rendered in as_dicts(row["rendered"]) for part in parts_of(rendered)]


def unstored_wording(row: Json) -> int:
    """About how many tokens of this row's reminder were sent, and are not in the row."""
    return 0 if "rendered" in row else _WORDING_TOKENS.get(attachment_type(row), 0)


def unwrapped(text: str) -> str:
    text = text.strip()
    if text.startswith(REMINDER_OPEN) and text.endswith(REMINDER_CLOSE):
        return text[len(REMINDER_OPEN) : -len(REMINDER_CLOSE)]
    return text


def _facts(kind: str, attachment: Json) -> str:
    held = attachment.get(SENT_ATTACHMENTS.get(kind, "content"))
    match kind:
        case "invoked_skills":
            skills = as_dicts(held)
            return "\n\n".join(
                f"### Skill: {as_text(s.get('name'))}\n{_lines(s.get('content'))}" for s in skills
            )
        case "file":
            return _lines(as_dict(as_dict(held).get("file")).get("content"))
        case "nested_memory":
            return _lines(as_dict(held).get("content"))
        case "task_reminder" | "todo_reminder":
            tasks = as_dicts(held)
            return "\n".join(
                f"[{as_text(t.get('status'))}] {as_text(t.get('subject') or t.get('content'))}" for t in tasks
            )
        case "diagnostics":
            files = as_dicts(attachment.get("files"))
            found = (each for file in files for each in as_dicts(file.get("diagnostics")))
            return _lines([each.get("message") for each in found])
    return _lines(held) if kind in SENT_ATTACHMENTS else ""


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
    texts = (as_text(item) or as_text(as_dict(item).get("text")) for item in items)
    return "\n".join(filter(None, texts))
