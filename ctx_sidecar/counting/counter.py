"""Measuring a prompt: the model's family says what it sees, and a tokenizer counts that."""

import collections
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ctx_sidecar.core.job import OnProgress
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Block, Prompt
from ctx_sidecar.core.prompt.counted import Accuracy, Count, Measurement
from ctx_sidecar.core.prompt.held_replies import HeldReply, replies_by_entry
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.counting.cache import CountCache
from ctx_sidecar.counting.families import family_of
from ctx_sidecar.counting.families.base import Family
from ctx_sidecar.counting.names import setting_for, split_variant
from ctx_sidecar.counting.thinking import hidden_thinking
from ctx_sidecar.counting.tokenizers import Tokenizer, TokenizerError, tokenizer_file
from ctx_sidecar.protocol.base import Precision

_UNKNOWN = Count(None, "unknown", None)
# The slowest tokenizer counts this many characters in a quarter of a second.
_FEW_CHARACTERS = 60_000


class _Choice(NamedTuple):
    """The model's tokenizer, and what may stand in for it."""

    tokenizer: Tokenizer
    precision: Precision
    stand_in: Tokenizer
    accuracy: Accuracy

    def estimates(self, uncounted_characters: int) -> bool:
        is_long_wait = self.tokenizer.is_slow and uncounted_characters > _FEW_CHARACTERS
        return self.accuracy == "cheap" or (self.accuracy == "quick" and is_long_wait)


class Counter:
    def __init__(self, settings: Settings, cache_folder: Path) -> None:
        self._settings = settings
        self._cache = CountCache(cache_folder)

    def has_own_tokenizer(self, model: str) -> bool:
        """Whether the settings name a file for this model, which may change or fail at any time."""
        return self._tokenizer_path(model) is not None

    def measure(
        self,
        prompt: Prompt,
        model: str | None,
        progress: OnProgress | None = None,
        problems: Problems | None = None,
        accuracy: Accuracy = "exact",
        replies: Sequence[HeldReply] | None = None,
        known: Sequence[Count | None] = (),
    ) -> Measurement:
        """Count each block, and the framing around them.

        `progress(done, total)` is told of the characters that were not in the cache. It may raise to
        cancel; what was counted until then is kept. `replies` are those that the prompt holds, with their
        usage where that is known. `known` are the first blocks' counts, from an earlier measurement.
        """
        replies = replies_by_entry(prompt.blocks, lambda _: None) if replies is None else replies
        family = family_of(model or "", prompt)
        if path := self._tokenizer_path(model or ""):
            try:
                tokenizer: Tokenizer = tokenizer_file(path)
                choice = _Choice(tokenizer, "tokenizer", family.stand_in(), accuracy)
                return self._measure(family, choice, replies, (), progress)
            except TokenizerError as error:
                if problems is not None:
                    problems.add(
                        "tokenizerUnusable",
                        tr("The tokenizer set for {model} is not used: {error}", model=model, error=error),
                    )
        tokenizer = family.tokenizer()
        precision: Precision = "tokenizer" if tokenizer.is_exact and family.is_known() else "estimate"
        choice = _Choice(tokenizer, precision, family.stand_in(), accuracy)
        return self._measure(family, choice, replies, known, progress)

    def _tokenizer_path(self, model: str) -> str | None:
        return setting_for(self._settings.tokenizers, split_variant(model)[0])

    def _measure(
        self,
        family: Family,
        choice: _Choice,
        replies: Sequence[HeldReply],
        known: Sequence[Count | None],
        progress: OnProgress | None,
    ) -> Measurement:
        blocks, dropped = family.prompt.blocks, family.dropped()
        block_counts = [*known, *[None] * (len(blocks) - len(known))]
        new = [index for index, count in enumerate(block_counts) if count is None and index not in dropped]
        texts = {index: _rendered(blocks[index], family) for index in new if _is_text(blocks[index])}
        seen = [block for index, block in enumerate(blocks) if index not in dropped] if dropped else blocks
        framing = collections.Counter(family.framing(seen) if seen else ())
        framing_texts = [piece for piece in framing if isinstance(piece, str)]
        text_counts = self._counts([*texts.values(), *framing_texts], choice, progress)

        def size_of(piece: int | str) -> int:
            return text_counts[piece].tokens or 0 if isinstance(piece, str) else piece

        for index in new:
            block = blocks[index]
            count = text_counts[texts[index]] if index in texts else _without_text(block, family)
            is_abridged = index in texts and block.kind == "thinking" and family.abridges_thinking
            block_counts[index] = replace(count, precision="estimate") if is_abridged else count
        counts = list(block_counts)
        for index in dropped:
            counts[index] = None
        for reply in replies:
            held = {index: each for index in reply.positions if (each := counts[index])}
            for index, count in hidden_thinking(reply, family, held, size_of).items():
                counts[index] = count
        return Measurement(
            counts,
            max(sum(size_of(piece) * times for piece, times in framing.items()), 0),
            keeps_thinking=family.rereads_output and family.thinking_turns() is None,
            block_counts=block_counts,
            is_provisional=any(count.tokenizer != choice.tokenizer.label for count in text_counts.values()),
        )

    def _counts(self, texts: Iterable[str], choice: _Choice, progress: OnProgress | None) -> dict[str, Count]:
        tokenizer = choice.tokenizer
        slices = _slices_by_text(texts, tokenizer)
        pieces = {digest: piece for own in slices.values() for digest, piece in own}
        known = self._cache.get(pieces)
        uncounted = {digest: piece for digest, piece in pieces.items() if digest not in known}
        if not choice.estimates(sum(map(len, uncounted.values()))):
            known |= self._count(uncounted, tokenizer, progress)

        def count(text: str, digests: list[bytes]) -> Count:
            if all(digest in known for digest in digests):
                return Count(sum(known[digest] for digest in digests), choice.precision, tokenizer.label)
            return Count(choice.stand_in.count(text), "estimate", choice.stand_in.label)

        return {text: count(text, [digest for digest, _ in own]) for text, own in slices.items()}

    def _count(
        self, slices: dict[bytes, str], tokenizer: Tokenizer, progress: OnProgress | None
    ) -> dict[bytes, int]:
        counts: dict[bytes, int] = {}
        done, total = 0, sum(map(len, slices.values()))
        next_report = 0
        try:
            for digest, piece in slices.items():
                if progress and done + len(piece) > next_report:
                    progress(done, total)
                    next_report = done + tokenizer.slice_length
                counts[digest] = tokenizer.count(piece)
                done += len(piece)
        finally:
            self._cache.put(counts)
        if progress and total:
            progress(total, total)
        return counts


def _slices_by_text(texts: Iterable[str], tokenizer: Tokenizer) -> dict[str, list[tuple[bytes, str]]]:
    """Each text's slices, with the digests that name them in the cache."""
    salt = blake2b(tokenizer.key.encode(errors="replace"), digest_size=16)

    def digest_of(piece: str) -> bytes:
        hasher = salt.copy()
        hasher.update(piece.encode(errors="surrogatepass"))
        return hasher.digest()

    return {
        text: [(digest_of(piece), piece) for piece in tokenizer.slices(text)] for text in dict.fromkeys(texts)
    }


def _is_text(block: Block) -> bool:
    return block.tokens is None and block.image is None and not block.opaque


def _rendered(block: Block, family: Family) -> str:
    try:
        return family.render(block)
    except RecursionError:  # JSON inside a string escapes the limit on a request's nesting
        return block.text


def _without_text(block: Block, family: Family) -> Count:
    if block.tokens is not None:
        return Count(block.tokens, "estimate", block.tokens_from)
    tokens = family.image_tokens(block.image) if block.image and not block.opaque else None
    return _UNKNOWN if tokens is None else Count(tokens, "estimate", family.image_label)
