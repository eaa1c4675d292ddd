"""The ways of counting a text. Making one is free: its vocabulary loads with the first count."""

import os
import re
import string
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from importlib import import_module
from importlib.util import find_spec
from operator import mul
from pathlib import Path
from typing import Any, NamedTuple

from ctx_sidecar.core.json_values import without_surrogates
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.counting.vocabulary import encoding

# Every tokenizer here starts a new token at these places, so a cut there changes no count.
_SEAMS = (re.compile(r"(?<=[a-z]) (?=[a-z])"), re.compile(r"(?<=\n)\w"), re.compile(r"(?<=\w)[^\w']"))


class TokenizerError(Exception):
    """A tokenizer that the user named cannot be used. The message says why."""


class Tokenizer:
    label: str  # tells the user how a count was made
    key: str  # changes whenever counts may, since it names them in the cache
    is_exact = True
    is_slow = False  # a full context takes it seconds
    # Short enough to count in a fifth of a second. tiktoken also fails on a million spaces at once.
    slice_length = 100_000

    def count(self, text: str) -> int:
        raise NotImplementedError

    def by_characters(self) -> "Tokenizer":
        """What stands in for it where no vocabulary is to be loaded."""
        return CharacterEstimate(Weights())

    def slices(self, text: str) -> Iterator[str]:
        start = 0
        while len(text) - start > self.slice_length:
            end = start + self.slice_length
            seams = (seam.search(text, end - self.slice_length // 8, end) for seam in _SEAMS)
            end = next((found.start() for found in seams if found), end)
            yield text[start:end]
            start = end
        if text:
            yield text[start:]


class Tiktoken(Tokenizer):
    def __init__(self, vocabulary: str) -> None:
        self.label = self.key = vocabulary

    def count(self, text: str) -> int:
        return len(encoding(self.key).encode_ordinary(text))


class Ctok(Tokenizer):
    """Claude's tokenizer is not published. ctok reconstructs its counts."""

    is_slow = True
    slice_length = 12_000

    def __init__(self, version: str) -> None:
        self._version = version
        self.label = tr("ctok v{version} (reconstruction)", version=version)
        self.key = f"ctok {version} {package_stamp('ctok')}"

    def count(self, text: str) -> int:
        return self._count_message(text) - self._frame

    def slices(self, text: str) -> Iterator[str]:
        """Drops the space at a cut: between two words it costs no token, but at a text's start it can."""
        for index, piece in enumerate(super().slices(text)):
            yield piece.removeprefix(" ") if index else piece

    @cached_property
    def _frame(self) -> int:
        return self._count_message("a") - 1

    def _count_message(self, text: str) -> int:
        return int(import_module("ctok").token_count(text, self._version))


class TokenizerFile(Tokenizer):
    """A Hugging Face tokenizer.json."""

    slice_length = 50_000

    def __init__(self, path: Path, stamp: str) -> None:
        self._path = path
        self.label = f"{path.parent.name}/{path.name}"
        self.key = f"{path} {stamp}"

    def count(self, text: str) -> int:
        if isinstance(self._loaded, TokenizerError):
            raise TokenizerError(*self._loaded.args)
        with _failing_as(f"{self._path} cannot encode every text"):
            return len(self._loaded.encode(without_surrogates(text), add_special_tokens=False).ids)

    @cached_property
    def _loaded(self) -> Any:
        """The library's tokenizer, or the reason why there is none: a bad file is read only once."""
        if not package_stamp("tokenizers"):
            return TokenizerError(f"reading {self._path} needs the extra ctx-sidecar[tokenizers]")
        try:
            with _failing_as(f"{self._path} is not a tokenizer.json"):
                return _without_length_limits(
                    import_module("tokenizers").Tokenizer.from_file(str(self._path))
                )
        except TokenizerError as error:
            return error


def _without_length_limits(loaded: Any) -> Any:
    """The tokenizer with truncation and padding off, since either would falsify a count."""
    if hasattr(loaded, "compile"):  # tokenizers 1.0
        loaded.truncation = loaded.padding = None
        return loaded.compile()
    loaded.no_truncation()
    loaded.no_padding()
    return loaded


@contextmanager
def _failing_as(reason: str) -> Iterator[None]:
    """Turns the library's errors and panics into TokenizerError, since they may quote the user's text."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:
        raise TokenizerError(reason) from None


class Weights(NamedTuple):
    """Tokens of another vocabulary for each o200k_base token, and for each character of a class."""

    token: float = 1
    letter: float = 0
    capital: float = 0
    digit: float = 0
    punctuation: float = 0
    newline: float = 0
    non_ascii: float = 0


_CLASSES = [
    characters.encode()
    for characters in (
        string.ascii_lowercase,
        string.ascii_uppercase,
        string.digits,
        string.punctuation,
        "\n",
    )
]
# Of o200k_base: for each of those classes, and for the first byte of a character beyond ASCII.
_TOKENS_PER_CHARACTER = (0.21, 0.40, 1.03, 0.37, 0.51, 0)
_TOKENS_PER_SPACE, _TOKENS_PER_FURTHER_BYTE = 0.11, 0.33
_SAMPLED_CHARACTERS = 1000


class Estimate(Tokenizer):
    """Stands in for a vocabulary that is not at hand.

    It starts from a real tokenizer's count, because a ratio to characters that suits English is off by
    half on Chinese or on a log.
    """

    is_exact = False

    def __init__(self, label: str, weights: Weights) -> None:
        self.label = label
        self.key = f"estimate {tuple(weights)}"
        self._weights = weights

    def count(self, text: str) -> int:
        found = features(text)
        # Some weights are negative, and a text of little else must not come to nothing.
        return round(max(sum(map(mul, self._weights, found)), found[0] * 0.75))

    def by_characters(self) -> Tokenizer:
        return CharacterEstimate(self._weights)


class CharacterEstimate(Tokenizer):
    """Weighs an even sample of the characters by their classes, in place of counting `o200k_base` first."""

    is_exact = False
    label = key = marked("estimate from the characters")

    def __init__(self, weights: Weights) -> None:
        self._hundredths = _weights_by_byte(weights)

    def count(self, text: str) -> int:
        sample = text[:: len(text) // _SAMPLED_CHARACTERS + 1]
        weighed = sum(sample.encode(errors="replace").translate(self._hundredths))
        return max(round(weighed * len(text) / len(sample) / 100), 1) if text else 0


@cache
def _weights_by_byte(weights: Weights) -> bytes:
    """The hundredths of a token that each byte of UTF-8 stands for."""
    table = bytearray([round(100 * weights.token * _TOKENS_PER_SPACE)] * 256)
    table[0x80:0xC0] = [round(100 * weights.token * _TOKENS_PER_FURTHER_BYTE)] * 0x40
    classes = [*_CLASSES, bytes(range(0xC0, 0x100))]
    for members, tokens, own_weight in zip(classes, _TOKENS_PER_CHARACTER, weights[1:], strict=True):
        for byte in members:
            table[byte] = min(max(round(100 * (weights.token * tokens + own_weight)), 0), 255)
    return bytes(table)


def features(text: str) -> list[int]:
    """What an estimate weighs, in the order of Weights."""
    plain = text.encode("ascii", "ignore")
    in_class = [len(plain) - len(plain.translate(None, members)) for members in _CLASSES]
    return [Tiktoken("o200k_base").count(text), *in_class, len(text) - len(plain)]


def tokenizer_file(setting: str) -> TokenizerFile:
    path = Path(os.path.expanduser(setting))
    if os.path.isdir(path):
        path /= "tokenizer.json"
    if not os.path.isfile(path):
        raise TokenizerError(f"{path} is not a file")
    status = path.stat()
    return _cached_tokenizer_file(path, f"{status.st_size} {status.st_mtime_ns}")


_cached_tokenizer_file = lru_cache(maxsize=2)(TokenizerFile)


@cache
def package_stamp(package: str) -> str | None:
    """A value that changes when the package is installed anew. None if it is absent."""
    spec = find_spec(package)
    return str(os.stat(spec.origin).st_mtime_ns) if spec and spec.origin else None
