import random

from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Source, Span, split


def test_any_spans_cut_a_block_into_pieces_that_join_to_it():
    chance = random.Random(1)
    for _ in range(500):
        text = "".join(chance.choices("ab \n", k=chance.randrange(30)))
        edges = [sorted(chance.choices(range(len(text) + 1), k=2)) for _ in range(chance.randrange(5))]
        spans = [Span(start, end, Source("skills", f"s{n}")) for n, (start, end) in enumerate(edges)]
        pieces = split(blocks.instructions(text), spans)
        assert "".join(piece.text for piece in pieces) == text
        marked = {place for span in spans for place in range(span.start, span.end)}
        owners = [piece.category for piece in pieces for _ in piece.text]
        assert all(
            (owners[i] == "skills") == (i in marked) for i, letter in enumerate(text) if letter in "ab"
        )
