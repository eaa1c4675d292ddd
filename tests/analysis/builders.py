"""Sessions with round numbers. Each word is one token in o200k_base, the tokenizer of gpt-4o."""

from itertools import count

from tests.support.pi_session import record

_serials = count()


def words(tokens, word="word"):
    return " ".join([word] * tokens)


def tool(name, tokens=5):
    return {"name": name, "description": words(tokens), "parameters": {"type": "object", "properties": {}}}


def call(session, name, result, used=1_000, cached=0, **arguments):
    """One request that calls a tool, and the result that the next request will hold."""
    call_id = f"call{next(_serials)}"
    session.reply(used, calls=[(call_id, name, arguments)], cached=cached)
    return session.result(call_id, name, result)


def turns(session, number, used=1_000):
    for _ in range(number):
        session.turn(used, f"question {next(_serials)}")


def compact(session):
    """Nothing that came before is kept."""
    session.compact(session.say("go on"))


def labels(parts):
    return [part.get("part", part)["label"] for part in parts]


class Loop:
    """A home-grown agent: a session made of records alone."""

    def __init__(self, ask, tools=()):
        self.ref = {"kernel": "mine", "id": "m1"}
        self.messages = [{"role": "system", "content": "You help."}]
        self._ask, self._tools, self._count = ask, list(tools), 0

    def send(self, text, used, *, cached=0, at=None, size=None):
        self._count += 1
        self.messages.append({"role": "user", "content": text})
        common = {"requestId": f"r{self._count}"} | ({"at": at} if at else {})
        body = {"model": "gpt-4o", "messages": list(self.messages), "tools": self._tools}
        records = [record("request", api="openai-chat", model="gpt-4o", body=body, size=size, **common)]
        if used:
            usage = {"prompt_tokens": used, "completion_tokens": 5}
            records.append(
                record("usage", usage=usage | {"prompt_tokens_details": {"cached_tokens": cached}}, **common)
            )
            self.messages.append({"role": "assistant", "content": f"answer {self._count}"})
        self._ask("record", records=records)
