"""Measuring a prompt: the model's family says what it sees, and a tokenizer counts that."""

from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from pathlib import Path

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Block, Prompt
from ctx_sidecar.core.prompt.counted import Count, Measurement
from ctx_sidecar.core.prompt.held_replies import HeldReply, replies_by_entry
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.counting.cache import CountCache
from ctx_sidecar.counting.families import family_of
from ctx_sidecar.counting.families.base import Family
from ctx_sidecar.counting.names import setting_for, split_variant
from ctx_sidecar.counting.thinking import hidden_thinking
from ctx_sidecar.counting.tokenizers import Tokenizer, TokenizerError, tokenizer_file
from ctx_sidecar.protocol.base import Precision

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
        replies: Sequence[HeldReply] | None = None,
    ) -> Measurement:
        """Count each block, and the framing around them.

        `progress(done, total)` is told of the characters that were not in the cache. It may raise to
        cancel; what was counted until then is kept. With `rough`, an estimate replaces a slow tokenizer.
        `replies` are those that the prompt holds, with their usage where that is known.
        """
        replies = replies_by_entry(prompt.blocks, lambda _: None) if replies is None else replies
        family = family_of(model or "", prompt)
        if path := setting_for(self._settings.tokenizers, split_variant(model or "")[0]):
            try:
                return self._measure(family, tokenizer_file(path), "tokenizer", replies, progress)
            except TokenizerError as error:
                if problems is not None:
                    problems.add("tokenizerUnusable", f"The tokenizer set for {model} is not used: {error}")
        tokenizer = family.quick_tokenizer() if rough else family.tokenizer()
        precision: Precision = "tokenizer" if tokenizer.is_exact and family.is_known() else "estimate"
        return self._measure(family, tokenizer, precision, replies, progress)

    def _measure(
        self,
        family: Family,
        tokenizer: Tokenizer,
        precision: Precision,
        replies: Sequence[HeldReply],
        progress: Progress | None,
    ) -> Measurement:
        blocks = family.prompt.blocks
        dropped = family.dropped()
        seen = {index: block for index, block in enumerate(blocks) if index not in dropped}
        texts = {index: _rendered(block, family) for index, block in seen.items() if _is_text(block)}
        framing = list(family.framing(list(seen.values()))) if seen else []
        framing_texts = [piece for piece in framing if isinstance(piece, str)]
        sizes = self._sizes([*texts.values(), *framing_texts], tokenizer, progress)

        def size_of(piece: int | str) -> int:
            return sizes[piece] if isinstance(piece, str) else piece

        def count(index: int, block: Block) -> Count:
            if index not in texts:
                return _without_text(block, family)
            is_abridged = block.kind == "thinking" and family.abridges_thinking
            return Count(sizes[texts[index]], "estimate" if is_abridged else precision, tokenizer.label)

        counts = {index: count(index, block) for index, block in seen.items()}
        for reply in replies:
            counts |= hidden_thinking(reply, family, counts, size_of)
        return Measurement(
            [counts.get(index) for index in range(len(blocks))],
            max(sum(map(size_of, framing)), 0),
            keeps_thinking=family.rereads_output and family.thinking_turns() is None,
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
        new = {digest: piece for digest, piece in slices.items() if digest not in known}
        known |= self._count(new, tokenizer, progress)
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
        return Count(block.tokens, "estimate", block.tokens_from)
    tokens = family.image_tokens(block.image) if block.image and not block.opaque else None
    return _UNKNOWN if tokens is None else Count(tokens, "estimate", family.image_label)
