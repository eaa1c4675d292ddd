import json

from tests.live.stub_model.script import MIDWAY


def whole(request, reply):
    usage = request.usage
    return {
        "id": request.response_id,
        "type": "message",
        "role": "assistant",
        "model": request.answering_model,
        "content": list(_blocks(reply)),
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.prompt - usage.cached - usage.cache_written,
            "cache_read_input_tokens": usage.cached,
            "cache_creation_input_tokens": usage.cache_written,
            "cache_creation": {
                "ephemeral_5m_input_tokens": 0,
                "ephemeral_1h_input_tokens": usage.cache_written,
            },
            "output_tokens": usage.output,
        },
    }


def events(request, reply):
    message = whole(request, reply)
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        empty, deltas = _unfold(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield MIDWAY
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": request.usage.output}}
    yield {"type": "message_stop"}


def _blocks(reply):
    if reply.thinking:
        shown = reply.thinking if reply.shows_thinking else ""
        yield {"type": "thinking", "thinking": shown, "signature": "c3R1YiBzaWduYXR1cmU="}
    if reply.text:
        yield {"type": "text", "text": reply.text}
    for call in reply.calls:
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}


def _unfold(block):
    """The fields that a block starts with, and the deltas that fill them."""
    if block["type"] == "thinking":
        shown = [{"type": "thinking_delta", "thinking": block["thinking"]}] if block["thinking"] else []
        return {"thinking": "", "signature": ""}, [
            *shown,
            {"type": "signature_delta", "signature": block["signature"]},
        ]
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
    return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
