import json
import random

import pytest

from ctx_sidecar.journal.pack import PackWriter, unpack
from ctx_sidecar.protocol.records import Packed
from tests.support.direct import Direct
from tests.support.pi_session import record


def any_json(chance, depth):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice([None, True, 0, 1.5, "", "line\nbreak \u2028 项目", chance.random()])
    size = chance.choice([0, 1, 3, 3, 90]) if depth == 2 else chance.randrange(4)
    values = [any_json(chance, depth - 1) for _ in range(size)]
    return values if chance.random() < 0.5 else {f'k"{n}': value for n, value in enumerate(values)}


@pytest.mark.parametrize("seed", range(5))
def test_whatever_writers_store_in_turn_comes_back_as_it_was(tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "x.pack"
    writers, stored = [PackWriter(path), PackWriter(path)], []
    for _ in range(60):
        content = {"body": any_json(chance, 3)}
        stored.append((chance.choice(writers).store(content), content))
        if chance.random() < 0.1:  # a writer that died in the middle of a line
            with path.open("ab") as file:
                file.write(b'{"torn')
    assert [json.dumps(unpack(path, packed)) for packed, _ in stored] == [json.dumps(c) for _, c in stored]


def test_a_writer_starts_again_when_its_pack_is_deleted(tmp_path):
    path = tmp_path / "x.pack"
    writer, content = PackWriter(path), {"body": {"messages": ["one", "two"]}}
    writer.store(content)
    writer.store(content)
    path.unlink()
    assert unpack(path, writer.store(content)) == content


@pytest.mark.parametrize("kept", [400, 60], ids=["growing", "sliding window"])
def test_the_journal_grows_with_new_content_only(home, workspace, kept):
    chance, messages = random.Random(1), []
    tools = [
        {"name": f"t{n}", "description": chance.randbytes(500).hex(), "input_schema": {}} for n in range(20)
    ]
    for number in range(200):
        if number % 20 == 0:  # the recording process is restarted now and then
            direct = Direct(workspace)
        for role in ("assistant", "user"):
            messages.append({"role": role, "content": [{"type": "text", "text": chance.randbytes(40).hex()}]})
        # Anthropic's cache marker moves to the last message with every request.
        marked = {
            "role": "user",
            "content": [messages[-1]["content"][0] | {"cache_control": {"type": "ephemeral"}}],
        }
        body = {
            "model": "m",
            "system": "rule " * 2000,
            "tools": tools,
            "messages": [*messages[-kept:-1], marked],
        }
        direct.record(
            record("request", requestId=f"r{number}", api="anthropic-messages", model="m", body=body)
        )
        direct.record(record("usage", requestId=f"r{number}", usage={"input_tokens": 10}))
    distinct = len(json.dumps(body | {"messages": messages}))
    assert sum(path.stat().st_size for path in (home / "sidecar").rglob("*.*")) <= 3 * distinct + 200 * 2048


@pytest.mark.parametrize("has_check", [True, False], ids=["checked", "of the first release"])
def test_spans_never_yield_the_text_of_a_pack_that_was_begun_again(tmp_path, has_check):
    path = tmp_path / "x.pack"
    if has_check:
        old = PackWriter(path).store({"body": "AAAA"})
    else:
        old = Packed(0, ((0, path.write_bytes(b'{"body":"AAAA"\n}\n')),))
    assert unpack(path, old) == {"body": "AAAA"}
    path.unlink()
    PackWriter(path).store({"body": "BBBB"})
    with pytest.raises(ValueError):
        unpack(path, old)


@pytest.mark.parametrize("is_begun_again", [False, True])
def test_a_body_that_was_read_is_gone_with_its_pack(home, direct, is_begun_again):
    def body(text):
        return {"model": "m", "messages": [{"role": "user", "content": text}]}

    def texts():
        parts = direct.breakdown({"kernel": "mine", "id": "m1"}, includeText=True)["parts"]
        return [part["text"] for part in parts]

    direct.record(record("request", requestId="r", api="openai-chat", model="m", body=body("old words")))
    direct.record(record("usage", requestId="r", usage={"prompt_tokens": 10}))
    assert texts() == texts() == ["old words"]
    (pack,) = home.rglob("*.pack")
    pack.unlink()
    if is_begun_again:
        PackWriter(pack).store({"body": body("new words")})
    assert texts() == []
