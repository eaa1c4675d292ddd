import base64
import gzip
import json
import random
from importlib.util import find_spec

import pytest
from tiktoken_ext import openai_public

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.blocks import message
from ctx_sidecar.core.prompt.counted import Count
from ctx_sidecar.counting import tokenizers, vocabulary
from ctx_sidecar.counting.tokenizers import Ctok, Tiktoken

HAS_CTOK = find_spec("ctok") is not None
HELLO = message("user", "hello world")


def prose(length):
    chance = random.Random(length)
    words = [
        "tide",
        "the",
        "Harbour's",
        "berth,",
        "06:40",
        "\n",
        "\n\n",
        "    ",
        "{",
        "});",
        "涨潮",
        "a/b",
        "of",
    ]
    return " ".join(chance.choices(words, k=length // 4))


@pytest.mark.parametrize("name", vocabulary.VOCABULARIES)
def test_our_vocabularies_are_the_ones_that_tiktoken_pins(name, monkeypatch):
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda _, expected_hash: expected_hash)
    theirs = getattr(openai_public, name)()
    assert vocabulary.VOCABULARIES[name] == (theirs["mergeable_ranks"], theirs["pat_str"])

    lines = gzip.decompress((vocabulary.FOLDER / f"{name}.tiktoken.gz").read_bytes()).splitlines()
    for token, rank in map(bytes.split, lines[::997] + lines[-1:]):
        assert vocabulary.encoding(name).encode_single_token(base64.b64decode(token)) == int(rank)


def test_a_damaged_vocabulary_is_refused(tmp_path, monkeypatch):
    (tmp_path / "o200k_base.tiktoken.gz").write_bytes(gzip.compress(b"IQ== 0\n"))
    monkeypatch.setattr(vocabulary, "FOLDER", tmp_path)
    with pytest.raises(OSError, match="damaged"):
        vocabulary.encoding.__wrapped__("o200k_base")


@pytest.mark.parametrize(
    ("model", "precision", "tokenizer"),
    [
        ("gpt-4o", "tokenizer", "o200k_base"),
        ("openai/GPT-4.1-mini", "tokenizer", "o200k_base"),
        ("ft:gpt-4o-mini:acme::x1", "tokenizer", "o200k_base"),
        ("o3-mini", "tokenizer", "o200k_base"),
        ("openai.gpt-oss-120b-1:0", "tokenizer", "o200k_base"),
        ("gpt-4-0613", "tokenizer", "cl100k_base"),
        ("gpt-35-turbo", "tokenizer", "cl100k_base"),
        ("gpt-19", "estimate", "o200k_base"),
        ("o7-mini", "estimate", "o200k_base"),
        ("models/gemini-2.5-pro", "estimate", "estimate for Gemini from o200k_base"),
        ("qwen3.5-27b-claude-opus-distilled", "estimate", "estimate from o200k_base"),
        ("gpt-neox-20b", "estimate", "estimate from o200k_base"),
        (None, "estimate", "estimate from o200k_base"),
    ],
)
def test_a_count_says_how_it_was_made(measure, model, precision, tokenizer):
    assert measure(model, HELLO).counts == [Count(2, precision, tokenizer)]


@pytest.mark.parametrize(
    ("model", "version", "is_known"),
    [
        ("claude-3-5-sonnet-20241022", "3", True),
        ("claude-sonnet-4-20250514", "3", True),
        ("us.anthropic.claude-opus-4-6-v1:0", "3", True),
        ("claude-opus-4-7@20260101", "4.7", True),
        ("anthropic/claude-opus-4.8[1m]", "4.8", True),
        ("claude-sonnet-5", "4.8", True),
        ("claude-opus-19", "4.8", False),
        ("opus", "4.8", False),
    ],
)
def test_claude_is_a_reconstruction_or_else_an_estimate(measure, model, version, is_known):
    (count,) = measure(model, HELLO).counts
    label = (
        f"ctok v{version} (reconstruction)" if HAS_CTOK else f"estimate for Claude v{version} from o200k_base"
    )
    assert (count.precision, count.tokenizer) == ("tokenizer" if is_known and HAS_CTOK else "estimate", label)
    assert 2 <= count.tokens <= 4


@pytest.mark.parametrize(
    "text", [" " * 1_100_000, "a" * 300_000, "<|endoftext|>", "cut \ud83d", "\0"], ids=len
)
def test_awkward_text_is_counted(measure, text):
    assert 0 < measure("gpt-4o", message("user", text)).counts[0].tokens <= len(text)


@pytest.mark.parametrize(
    "tokenizer",
    [Tiktoken("o200k_base"), Tiktoken("cl100k_base"), *([Ctok("3"), Ctok("4.8")] if HAS_CTOK else [])],
    ids=lambda tokenizer: tokenizer.label,
)
def test_counting_in_slices_changes_no_count(tokenizer, monkeypatch):
    monkeypatch.setattr(tokenizer, "slice_length", 2000)
    text = prose(20_000)
    slices = list(tokenizer.slices(text))
    assert len(slices) > 8
    assert sum(map(tokenizer.count, slices)) == tokenizer.count(text)


@pytest.mark.parametrize("model", ["some-model", "gemini-2.5-pro", "claude-opus-4-8"])
@pytest.mark.parametrize(
    "line",
    [
        "涨潮时港口的水位会升高。",
        "2031-04-02T06:41:07Z pid=4411 0x7f3a 10.0.3.17:443\n",
        '{"id":71,"ok":[1,2]},',
    ],
)
def test_estimates_do_not_take_dense_text_for_english(measure, model, line):
    (count,) = measure(model, message("user", line * 40)).counts
    assert 1.5 * len(line) * 40 / 4 < count.tokens < 1.5 * len(line) * 40


@pytest.mark.parametrize(
    "model", ["gpt-4o", "gpt-4", "claude-sonnet-4-5", "claude-opus-4-8", "gemini-3-flash", "home-made", None]
)
def test_a_thousand_chinese_characters(measure, model):
    sentences = "每天早上面包店的师傅都会先检查订单。他再决定今天需要准备多少材料。"
    sentences += "如果结账的金额不对我们就要找出问题、修改程序并重新运行所有的测试。"
    (count,) = measure(model, message("user", (sentences * 20)[:1000])).counts
    # Gemma's vocabulary, to which the estimate for Gemini is fitted, has more whole Chinese words.
    assert (500 if model == "gemini-3-flash" else 600) <= count.tokens <= 1500


@pytest.fixture
def word_tokenizer(tmp_path):
    """A tokenizer.json with a token for each word, which asks to be cut off after three."""
    path = tmp_path / "words" / "tokenizer.json"
    path.parent.mkdir()
    document = {
        "version": "1.0",
        "truncation": {"max_length": 3, "strategy": "LongestFirst", "stride": 0, "direction": "Right"},
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"},
    }
    path.write_text(json.dumps(document))
    return path


def test_a_setting_names_a_models_own_tokenizer(measure, word_tokenizer):
    problems, five_words = Problems(), message("user", "unquestionably one two \ud83d four")
    settings = {"local-*": str(word_tokenizer)}
    (count,) = measure("lab/local-7b", five_words, tokenizers=settings, problems=problems).counts

    if find_spec("tokenizers"):
        assert (count, list(problems)) == (Count(5, "tokenizer", "words/tokenizer.json"), [])
    else:
        assert count.precision == "estimate"
        assert "ctx-sidecar[tokenizers]" in next(iter(problems)).message


@pytest.mark.parametrize("content", [None, "", "a secret", '{"model": 3}'])
def test_a_bad_tokenizer_file_gives_an_estimate_and_a_problem(measure, tmp_path, content):
    path, problems = tmp_path / "tokenizer.json", Problems()
    if content is not None:
        path.write_text(content)
    (count,) = measure("local", HELLO, tokenizers={"local": str(path)}, problems=problems).counts
    (problem,) = problems

    assert (count.tokens, count.precision, problem.kind) == (2, "estimate", "tokenizerUnusable")
    assert str(path) in problem.message
    assert "a secret" not in problem.message


def test_without_the_extra_the_problem_names_it(measure, word_tokenizer, monkeypatch):
    monkeypatch.setattr(tokenizers, "package_stamp", lambda _: None)
    problems = Problems()
    measure("local", HELLO, tokenizers={"local": str(word_tokenizer.parent)}, problems=problems)
    assert "ctx-sidecar[tokenizers]" in next(iter(problems)).message
