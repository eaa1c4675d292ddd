"""Fit an estimate's weights to a real tokenizer, and show its error on text that the fit did not see.

usage: python -m tests.benchmark.fit_estimate TOKENIZER TEXT_FILE...

TOKENIZER is a version for ctok, such as 4.8, or the path of a tokenizer.json. Needs NumPy.
"""

import statistics
import sys
from pathlib import Path

import numpy

from ctx_sidecar.counting.tokenizers import Ctok, Weights, features, tokenizer_file

SAMPLE_LENGTH = 2000


def samples(path, tokenizer):
    """Each sample's features divided by its true count, so that perfect weights sum them to 1."""
    text = path.read_text(encoding="utf-8")
    pieces = [text[start : start + SAMPLE_LENGTH] for start in range(0, len(text) - 500, SAMPLE_LENGTH)]
    return [numpy.array(features(piece)) / tokenizer.count(piece) for piece in pieces]


def main(name, *files):
    tokenizer = tokenizer_file(name) if Path(name).exists() else Ctok(name)
    by_file = {Path(file).name: samples(Path(file), tokenizer) for file in files}
    seen = [sample for rows in by_file.values() for sample in rows[::2]]
    weights = numpy.linalg.lstsq(numpy.array(seen), numpy.ones(len(seen)))[0].round(3)
    print(Weights(*weights.tolist()))
    unseen = {file: rows[1::2] for file, rows in by_file.items() if rows[1::2]}
    unseen["all"] = [sample for rows in unseen.values() for sample in rows]
    for file, rows in unseen.items():
        errors = [abs(sample @ weights - 1) for sample in rows]
        print(f"{file:20} median {statistics.median(errors):5.1%}   worst {max(errors):5.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
