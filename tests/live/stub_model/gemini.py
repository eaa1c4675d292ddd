from tests.live.stub_model.script import MIDWAY


def whole(request, reply):
    return _close(request, list(_parts(reply)))


def events(request, reply):
    for part in _parts(reply):
        yield _chunk(request, [part])
    yield MIDWAY
    yield _close(request, [{"text": ""}])


def _parts(reply):
    if reply.thinking:
        yield {"text": reply.thinking, "thought": True}
    if reply.text:
        yield {"text": reply.text}
    for call in reply.calls:
        yield {"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}}


def _chunk(request, parts, **fields):
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, **fields}
    return {"responseId": request.response_id, "modelVersion": request.model, "candidates": [candidate]}


def _close(request, parts):
    usage = request.usage
    metadata = {
        "promptTokenCount": usage.prompt,
        "cachedContentTokenCount": usage.cached,
        "candidatesTokenCount": usage.output,
        "totalTokenCount": usage.prompt + usage.output,
    }
    return _chunk(request, parts, finishReason="STOP") | {"usageMetadata": metadata}
