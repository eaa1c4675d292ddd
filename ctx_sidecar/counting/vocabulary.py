"""OpenAI's vocabularies, from the package's own files: tiktoken's loader would download them."""

import gzip
import hashlib
from binascii import a2b_base64
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tiktoken import Encoding

FOLDER = Path(__file__).with_name("vocabularies")


class Vocabulary(NamedTuple):
    sha256: str
    split_pattern: str


_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_LEAD, _UPPER, _LOWER = (
    r"[^\r\n\p{L}\p{N}]?",
    r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]",
    r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]",
)

# A test keeps these equal to tiktoken's own.
VOCABULARIES = {
    "o200k_base": Vocabulary(
        "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
        rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
        r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    ),
    "cl100k_base": Vocabulary(
        "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
        r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
    ),
}


@cache
def encoding(name: str) -> "Encoding":
    from tiktoken import Encoding

    ranks = _ranks(name)
    built = Encoding(name, pat_str=VOCABULARIES[name].split_pattern, mergeable_ranks=ranks, special_tokens={})
    ranks.clear()  # 24 MB. It encodes with its own copy, and keeps this one only for pickling and listing.
    return built


def _ranks(name: str) -> dict[bytes, int]:
    path = FOLDER / f"{name}.tiktoken.gz"
    lines = gzip.decompress(path.read_bytes())
    if hashlib.sha256(lines).hexdigest() != VOCABULARIES[name].sha256:
        raise OSError(f"{path} is damaged; install ctx-sidecar again")
    # Each line is a token and its rank. The ranks count up from 0, so they need no parsing.
    tokens = lines.split()[::2]
    return dict(zip(map(a2b_base64, tokens), range(len(tokens)), strict=True))
