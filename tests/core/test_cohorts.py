"""Grouping a request from the one before it gives what grouping it alone does."""

import random

import pytest

from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.breakdown import as_part
from ctx_sidecar.core.prompt.cohorts import Grouper
from ctx_sidecar.core.prompt.counted import Count, CountedRequest


def piece(chance, number):
    text = chance.choice(["tide", "gull"])
    block = chance.choice(
        [blocks.message("user", text), blocks.file(text, text), blocks.tool_call(text, "c", {})]
    )
    count = chance.choice([Count(chance.randrange(9), "tokenizer", "one"), Count(None, "unknown", None)])
    return as_part(str(number), block, count), block


@pytest.mark.parametrize("seed", range(5))
def test_through_growth_rewinds_and_edits(seed):
    chance, grouper, pieces = random.Random(seed), Grouper(), []
    for _ in range(60):
        del pieces[chance.choice([len(pieces)] * 4 + [chance.randint(0, len(pieces))]) :]
        pieces += [piece(chance, len(pieces) + step) for step in range(chance.randint(1, 6))]
        if chance.random() < 0.3:  # another text of the same size
            place = chance.randrange(len(pieces))
            pieces[place] = pieces[place][0], piece(chance, place)[1]
        held = {"parts": [part for part, _ in pieces], "blocks": [block for _, block in pieces]}
        alone, after = (
            CountedRequest("r", "m", "answered", "transcript", grouper=each, **held)
            for each in (None, grouper)
        )
        assert (after.pieces, after.cohorts) == (alone.pieces, alone.cohorts)
