from tests.live.stub_model.script import MIDWAY


def whole(request, reply):
    return _close(request, _parts(reply))


def events(request, reply):
    for part in _parts(reply):
        yield _chunk(request, [part])
    yield MIDWAY
    yield _close(request, [{"text": ""}])


def _parts(reply):
    texts = [{"text": reply.text}] if reply.text else []
    calls = [
        {"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}} for call in reply.calls
    ]
    if reply.thinking:
        (calls or texts)[0]["thoughtSignature"] = "c3R1YiBzaWduYXR1cmU="
    thoughts = [{"text": reply.thinking, "thought": True}] if reply.shows_thinking else []
    return thoughts + texts + calls


def _chunk(request, parts, **fields):
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, **fields}
    return {
        "responseId": request.response_id,
        "modelVersion": request.answering_model,
        "candidates": [candidate],
    }


def _close(request, parts):
    usage = request.usage
    metadata = {
        "promptTokenCount": usage.prompt,
        "cachedContentTokenCount": usage.cached,
        "candidatesTokenCount": usage.output - usage.thinking,
        "thoughtsTokenCount": usage.thinking,
        "totalTokenCount": usage.prompt + usage.output,
    }
    return _chunk(request, parts, finishReason="STOP") | {"usageMetadata": metadata}
