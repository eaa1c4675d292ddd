"""Measuring a prompt: the model's family says what it sees, and a tokenizer counts that."""

from collections.abc import Callable, Iterable
from hashlib import blake2b
from pathlib import Path

from ctx_sidecar.core.counts import Count, Measurement
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt import Block, Precision, Prompt
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.counting.cache import CountCache
from ctx_sidecar.counting.families import family_of
from ctx_sidecar.counting.families.base import Family
from ctx_sidecar.counting.names import setting_for, split_variant
from ctx_sidecar.counting.tokenizers import Tokenizer, TokenizerError, tokenizer_file

Progress = Callable[[int, int], None]

_UNKNOWN = Count(None, "unknown", None)


class Counter:
    def __init__(self, settings: Settings, cache_folder: Path) -> None:
        self._settings = settings
        self._cache = CountCache(cache_folder)

    def measure(
        self,
        prompt: Prompt,
        model: str | None,
        progress: Progress | None = None,
        problems: Problems | None = None,
        rough: bool = False,
    ) -> Measurement:
        """Count each block, and the framing around them.

        `progress(done, total)` is told of the characters that were not in the cache. It may raise to
        cancel; what was counted until then is kept. With `rough`, an estimate replaces a slow tokenizer.
        """
        family = family_of(model or "", prompt)
        if path := setting_for(self._settings.tokenizers, split_variant(model or "")[0]):
            try:
                return self._measure(family, tokenizer_file(path), "tokenizer", progress)
            except TokenizerError as error:
                if problems is not None:
                    problems.add("tokenizerUnusable", f"The tokenizer set for {model} is not used: {error}")
        tokenizer = family.quick_tokenizer() if rough else family.tokenizer()
        precision: Precision = "tokenizer" if tokenizer.is_exact and family.is_known() else "estimate"
        return self._measure(family, tokenizer, precision, progress)

    def _measure(
        self, family: Family, tokenizer: Tokenizer, precision: Precision, progress: Progress | None
    ) -> Measurement:
        blocks = family.prompt.blocks
        dropped = family.dropped()
        seen = {index: block for index, block in enumerate(blocks) if index not in dropped}
        texts = {index: _rendered(block, family) for index, block in seen.items() if _is_text(block)}
        framing = list(family.framing(list(seen.values()))) if seen else []
        framing_texts = [piece for piece in framing if isinstance(piece, str)]
        sizes = self._sizes([*texts.values(), *framing_texts], tokenizer, progress)

        def count(index: int, block: Block) -> Count | None:
            if index not in texts:
                return _without_text(block, family) if index in seen else None
            is_abridged = block.kind == "thinking" and family.abridges_thinking
            return Count(sizes[texts[index]], "estimate" if is_abridged else precision, tokenizer.label)

        return Measurement(
            [count(index, block) for index, block in enumerate(blocks)],
            max(sum(sizes[piece] if isinstance(piece, str) else piece for piece in framing), 0),
        )

    def _sizes(self, texts: Iterable[str], tokenizer: Tokenizer, progress: Progress | None) -> dict[str, int]:
        salt = blake2b(tokenizer.key.encode(errors="replace"), digest_size=16)
        slices: dict[bytes, str] = {}
        digests: dict[str, list[bytes]] = {text: [] for text in texts}
        for text, parts in digests.items():
            for piece in tokenizer.slices(text):
                hasher = salt.copy()
                hasher.update(piece.encode(errors="surrogatepass"))
                parts.append(hasher.digest())
                slices[parts[-1]] = piece
        known = self._cache.get(slices)
        known |= self._count({d: piece for d, piece in slices.items() if d not in known}, tokenizer, progress)
        return {text: sum(known[digest] for digest in parts) for text, parts in digests.items()}

    def _count(
        self, slices: dict[bytes, str], tokenizer: Tokenizer, progress: Progress | None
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


def _is_text(block: Block) -> bool:
    return block.tokens is None and block.image is None and not block.opaque


def _rendered(block: Block, family: Family) -> str:
    try:
        return family.render(block)
    except RecursionError:  # JSON inside a string escapes the limit on a request's nesting
        return block.text


def _without_text(block: Block, family: Family) -> Count:
    if block.tokens is not None:
        return Count(block.tokens, "estimate", "the provider's count of the reply")
    tokens = family.image_tokens(block.image) if block.image and not block.opaque else None
    return _UNKNOWN if tokens is None else Count(tokens, "estimate", family.image_label)
