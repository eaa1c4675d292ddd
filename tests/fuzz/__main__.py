"""Coverage-guided fuzzing, which CI does not run: `python -m tests.fuzz transcript|records|frames SECONDS`.

It needs `pip install atheris`. A crashing input is written to the current folder.
"""

import logging
import os
import random
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import atheris


def main(target_name: str, seconds: str):
    with atheris.instrument_imports(include=["ctx_sidecar"]):
        import ctx_sidecar

        # The product imports much of itself lazily, which would escape the instrumentation.
        for module in walk_packages(ctx_sidecar.__path__, "ctx_sidecar."):
            if not module.name.endswith("__main__"):
                import_module(module.name)
    from tests.fuzz.inputs import SEEDS, mutate
    from tests.fuzz.targets import Targets
    from tests.support.client import clean_environment

    def mutate_either_way(data: bytes, longest: int, seed: int) -> bytes:
        chance = random.Random(seed)
        return (mutate(data, chance) if chance.random() < 0.8 else atheris.Mutate(data, longest))[:longest]

    home = Path(tempfile.mkdtemp(prefix="ctx-sidecar-fuzz-"))
    environment = clean_environment(home)
    os.environ.clear()
    os.environ.update(environment)
    logging.disable()
    corpus = home / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(SEEDS[target_name](home)):
        (corpus / str(number)).write_bytes(seed)
    options = [sys.argv[0], str(corpus), f"-max_total_time={seconds}", "-max_len=40000", "-timeout=30"]
    atheris.Setup(options, getattr(Targets(home), target_name), custom_mutator=mutate_either_way)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
