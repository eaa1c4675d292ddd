"""What the tap reads in the protocol's messages, and those that it writes, in versions 1 and 2."""

import uuid

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.text.language import tr

COMMAND = "ctx"


def chosen_model(holder: Json) -> str | None:
    """The value of the model option, in a session's answer or in an update. It may be an alias."""
    for option in as_dicts(holder.get("configOptions")):
        if "model" in (option.get("category"), option.get("id"), option.get("configId")):
            return as_name(option.get("currentValue"))
    return as_name(as_dict(holder.get("models")).get("currentModelId"))


def asks_for_breakdown(params: Json) -> bool:
    """Editors may attach the open file to any prompt, so only the first text counts."""
    texts = (block.get("text") for block in as_dicts(params.get("prompt")) if block.get("type") == "text")
    return as_text(next(texts, "")).strip() == f"/{COMMAND}"


def our_command(version: int) -> Json:
    about = tr("Show what fills the context. No request goes to the model.")
    return {"name": COMMAND, "description": about} | ({"type": "command"} if version > 1 else {})


def update(session_id: str, kind: str, **fields: object) -> Json:
    params = {"sessionId": session_id, "update": {"sessionUpdate": kind, **fields}}
    return {"jsonrpc": "2.0", "method": "session/update", "params": params}


def turn_opening(prompt: Json, version: int) -> list[Json]:
    """From version 2 on, a prompt is answered at once, and updates say when its turn ends."""
    if version == 1:
        return []
    params, message_id = prompt["params"], str(uuid.uuid4())
    return [
        _answer(prompt, messageId=message_id),
        update(params["sessionId"], "user_message", messageId=message_id, content=params["prompt"]),
        update(params["sessionId"], "state_update", state="running"),
    ]


def turn_closing(prompt: Json, version: int, text: str | None) -> list[Json]:
    """With None for the text, the turn was cancelled."""
    session_id, reason = prompt["params"]["sessionId"], "cancelled" if text is None else "end_turn"
    content = {"type": "text", "text": text}
    said = (
        [update(session_id, "agent_message_chunk", messageId=str(uuid.uuid4()), content=content)]
        if text
        else []
    )
    if version == 1:
        return [*said, _answer(prompt, stopReason=reason)]
    return [*said, update(session_id, "state_update", state="idle", stopReason=reason)]


def _answer(request: Json, **result: object) -> Json:
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}
