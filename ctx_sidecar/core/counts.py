"""What counting says about a prompt."""

from msgspec import Struct

from ctx_sidecar.core.prompt import Precision


class Count(Struct, frozen=True):
    tokens: int | None  # None exactly when the precision is "unknown"
    precision: Precision
    tokenizer: str | None  # how it was made: "o200k_base", "ctok v3 (reconstruction)", ...


class Measurement(Struct, frozen=True):
    counts: list[Count | None]  # one for each block; None where the provider drops it before the model
    framing: int  # what the provider adds around the blocks
    keeps_thinking: bool  # whether thinking stays once its turn is over
