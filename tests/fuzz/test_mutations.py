"""A quick, seeded run of the fuzzer's targets."""

import random

import pytest

from tests.fuzz.inputs import SEEDS, mutate
from tests.fuzz.targets import Targets


@pytest.mark.parametrize("name", SEEDS)
def test_malformed_input_is_answered_or_refused_and_its_parts_add_up(home, name):
    chance, target = random.Random(name), getattr(Targets(home), name)
    for seed in SEEDS[name](home):
        for _ in range(10):
            data = seed
            for _ in range(chance.randrange(1, 6)):
                data = mutate(data, chance)
            target(data)
