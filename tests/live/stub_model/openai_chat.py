import json

from tests.live.stub_model.script import MIDWAY


def whole(request, reply):
    choice = {"index": 0, "message": _message(reply), "finish_reason": _finish_reason(reply)}
    return _envelope(request, "chat.completion", choices=[choice], usage=_usage(request.usage))


def events(request, reply):
    def chunk(**fields):
        return _envelope(request, "chat.completion.chunk", **fields)

    for name, value in _message(reply).items():
        yield chunk(choices=[{"index": 0, "delta": {name: value}, "finish_reason": None}])
    yield MIDWAY
    yield chunk(choices=[{"index": 0, "delta": {}, "finish_reason": _finish_reason(reply)}])
    if (request.body.get("stream_options") or {}).get("include_usage"):
        yield chunk(choices=[], usage=_usage(request.usage))
    yield "[DONE]"


def _envelope(request, kind, **fields):
    return {
        "id": request.response_id,
        "object": kind,
        "created": 1,
        "model": request.answering_model,
        **fields,
    }


def _message(reply):
    message = {"role": "assistant"}
    if reply.shows_thinking:
        message["reasoning_content"] = reply.thinking
    message["content"] = reply.text or None
    if reply.calls:
        message["tool_calls"] = [
            {
                "index": index,
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for index, call in enumerate(reply.calls)
        ]
    return message


def _finish_reason(reply):
    return "tool_calls" if reply.calls else "stop"


def _usage(usage):
    return {
        "prompt_tokens": usage.prompt,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
        "completion_tokens": usage.output,
        "completion_tokens_details": {"reasoning_tokens": usage.thinking},
        "total_tokens": usage.prompt + usage.output,
    }
