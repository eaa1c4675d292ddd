"""A scripted model on the loopback interface, for real kernels to talk to.

    with StubModel() as stub:                   # point the kernel at stub.url, or stub.url + "/v1"
        reply = stub.script(Reply("Done.", hold="before"))
        ...                                     # prompt the kernel
        request = reply.request()               # waits for it to arrive
        reply.release()

It speaks OpenAI chat, OpenAI Responses, Anthropic Messages and Gemini. Its token counts are made up.

It is as awkward as real providers are, wherever the API allows:

- It answers under another model name, as a gateway does, unless `stub.renames` is false.
- It hides its thinking, and only bills it, unless a reply has `shows_thinking`.
- It writes to the one-hour cache (Anthropic).
- It leaves usage out of a stream unless the request asks for it (OpenAI chat).
"""

from tests.live.stub_model.script import Call, Reply, Request, Usage
from tests.live.stub_model.server import StubModel

__all__ = ["Call", "Reply", "Request", "StubModel", "Usage"]
