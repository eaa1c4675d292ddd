import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import pairwise

import pytest

from ctx_sidecar.core.prompt.blocks import message
from ctx_sidecar.counting.cache import CountCache
from ctx_sidecar.counting.tokenizers import Tiktoken

OLD, NEW = message("user", "an old secret"), message("user", "a new turn")
HUGE = message("user", "".join(f"line {number} of the log\n" for number in range(30_000)))


class Cancelled(Exception):
    pass


@pytest.fixture
def counted(monkeypatch):
    """The texts that reach the tokenizer."""
    texts, count = [], Tiktoken.count
    monkeypatch.setattr(Tiktoken, "count", lambda self, text: texts.append(text) or count(self, text))
    return texts


def test_a_text_is_counted_once_for_each_tokenizer_across_restarts(measure, counted, cache):
    measure("gpt-4o", OLD, OLD)
    measure("gpt-5", OLD, NEW)
    measure("gpt-4", OLD)

    assert counted == [OLD.text, NEW.text, OLD.text]
    assert all(b"secret" not in file.read_bytes() for file in cache.iterdir())


def test_no_tokenizer_is_loaded_for_what_is_cached(measure, cache):
    measure("gpt-4o", OLD)
    script = f"""
import sys
from pathlib import Path
from ctx_sidecar.core import settings
from ctx_sidecar.core.prompt import blocks, content
from ctx_sidecar.counting.counter import Counter
counter = Counter(settings.Settings(), Path(sys.argv[1]))
measurement = counter.measure(content.Prompt([blocks.message("user", {OLD.text!r})]), "gpt-4o")
print(measurement.counts[0].tokens, "tiktoken" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script, cache]).split() == [b"3", b"False"]


def test_progress_is_reported_inside_one_huge_text(measure):
    reports = []
    measure("gpt-4o", HUGE, progress=lambda *report: reports.append(report))

    assert (reports[0], reports[-1]) == ((0, len(HUGE.text)), (len(HUGE.text), len(HUGE.text)))
    assert all(0 < after[0] - before[0] <= Tiktoken.slice_length for before, after in pairwise(reports))


def test_cancelling_keeps_what_was_counted(measure, counted):
    def cancel_midway(done, total):
        if done > total / 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        measure("gpt-4o", HUGE, progress=cancel_midway)
    assert 0 < len("".join(counted)) < len(HUGE.text)
    measure("gpt-4o", HUGE)
    assert "".join(counted) == HUGE.text


@pytest.mark.parametrize("kept_bytes", [0, 100, 5000])
def test_a_damaged_cache_is_rebuilt(measure, counted, cache, kept_bytes):
    expected = measure("gpt-4o", OLD)
    (file,) = cache.iterdir()
    file.write_bytes(file.read_bytes()[:kept_bytes].ljust(file.stat().st_size, b"x"))

    assert measure("gpt-4o", OLD) == measure("gpt-4o", OLD) == expected
    assert counted == [OLD.text] * 2


def test_a_cache_that_cannot_be_written_costs_only_speed(measure, cache):
    cache.write_text("a file where the folder should be")
    assert measure("gpt-4o", OLD).counts[0].tokens == 3


def test_a_cache_that_another_process_has_locked_is_left_intact(measure, counted, cache):
    measure("gpt-4o", OLD)
    with closing(sqlite3.connect(next(cache.iterdir()))) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert measure("gpt-4o", NEW).counts[0].tokens == 3
    measure("gpt-4o", OLD)
    assert counted == [OLD.text, NEW.text]


def test_the_oldest_counts_make_room(cache):
    digests = [b"%d" % number for number in range(30)]
    for digest in digests:
        CountCache(cache, most_counts=10).put({digest: 1})
    assert CountCache(cache).get(digests).keys() == set(digests[-10:])
