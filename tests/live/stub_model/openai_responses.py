import itertools
import json

from tests.live.stub_model.script import MIDWAY


def whole(request, reply):
    usage = request.usage
    return {
        "id": request.response_id,
        "object": "response",
        "created_at": 1,
        "model": request.answering_model,
        "status": "completed",
        "output": [
            {"id": f"{_ID_PREFIXES.get(item['type'], 'item')}_stub{request.number:04}_{index}"} | item
            for index, item in enumerate(_items(reply))
        ],
        "usage": {
            "input_tokens": usage.prompt,
            "input_tokens_details": {"cached_tokens": usage.cached},
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": usage.thinking},
            "total_tokens": usage.prompt + usage.output,
        },
    }


def events(request, reply):
    numbers = itertools.count()

    def event(kind, **fields):
        return {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}

    response = whole(request, reply)
    yield event("created", response=response | {"status": "in_progress", "output": [], "usage": None})
    for index, item in enumerate(response["output"]):
        empty, deltas = _unfold(item)
        yield event("output_item.added", output_index=index, item=item | empty)
        for kind, fields in deltas:
            yield event(kind, output_index=index, item_id=item["id"], **fields)
        yield event("output_item.done", output_index=index, item=item)
    yield MIDWAY
    yield event("completed", response=response)


_ID_PREFIXES = {"reasoning": "rs", "message": "msg", "function_call": "fc", "custom_tool_call": "ctc"}


def _items(reply):
    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}] if reply.shows_thinking else []
        yield {"type": "reasoning", "summary": summary, "encrypted_content": "c3R1YiBjaXBoZXJ0ZXh0"}
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        yield {"type": "message", "role": "assistant", "status": "completed", "content": content}
    for call in reply.calls:
        item = {"call_id": call.id, "name": call.name, "status": "completed"}
        if call.namespace:
            item["namespace"] = call.namespace
        if isinstance(call.arguments, str):
            yield item | {"type": "custom_tool_call", "input": call.arguments}
        else:
            yield item | {"type": "function_call", "arguments": json.dumps(call.arguments)}
    yield from reply.items


def _unfold(item):
    """The fields that an item starts with, and the events that fill them."""
    match item:
        case {"type": "reasoning", "summary": [part]}:
            return {"summary": []}, _part_events("reasoning_summary_part", "reasoning_summary_text", part)
        case {"type": "message", "content": [part]}:
            return {"content": []}, _part_events("content_part", "output_text", part)
        case {"type": "function_call", "arguments": text}:
            return {"arguments": ""}, [
                ("function_call_arguments.delta", {"delta": text}),
                ("function_call_arguments.done", {"arguments": text}),
            ]
        case {"type": "custom_tool_call", "input": text}:
            return {"input": ""}, [
                ("custom_tool_call_input.delta", {"delta": text}),
                ("custom_tool_call_input.done", {"input": text}),
            ]
    return {}, []


def _part_events(part_kind, text_kind, part):
    place = {"content_index" if part_kind == "content_part" else "summary_index": 0}
    return [
        (f"{part_kind}.added", place | {"part": part | {"text": ""}}),
        (f"{text_kind}.delta", place | {"delta": part["text"]}),
        (f"{text_kind}.done", place | {"text": part["text"]}),
        (f"{part_kind}.done", place | {"part": part}),
    ]
