"""Reading a model's maker and version from its name, whatever a gateway or a cloud has added to it."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeVar

from ctx_sidecar.core.settings import for_model

_Value = TypeVar("_Value")

Maker = Literal["openai", "anthropic", "google"]
Version = tuple[int, int]

# A name with no version is an alias, which stands for the newest model.
UNVERSIONED: Version = (999, 0)

_LONGEST_NAME = 256
_VARIANT = re.compile(r"\[(\w+)\]$")
# What Ollama and OpenRouter put after a colon. Any other word there is a model, after its provider.
_TAGS = (
    r"latest|cloud|instruct|text|chat|code|q\d\w*|fp\d+|free|beta|nitro|floor|online|thinking|extended|exacto"
)
# "us.anthropic.", "ft:", "openai:", "anthropic--", "databricks-"
_PREFIXES = re.compile(
    rf"^(?:[a-z-]+[.:]|(?:anthropic|openai|azure|google|databricks)-+)+(?=[a-z])(?!(?:{_TAGS})$)"
)
_RELEASE = re.compile(r"[-@]20\d\d-?\d\d-?\d\d(?:-v\d+(?::\d+)?)?$")
_VERSION = re.compile(r"-(\d{1,2})(?:[-.](\d{1,2})(?![\dk]))?(?![\db])")
_CLAUDE = re.compile(r"claude|(?:opus|sonnet|haiku)(?:plan)?(?:$|-\d)")
_CLAUDE_LINE = re.compile("opus|sonnet|haiku")
_GPT = re.compile(r"(?:chat)?gpt-(\d{1,2})(?:\.(\d{1,2}))?")
_OPENAI_REASONER = re.compile(r"o(\d)(?:$|-)|codex-mini|gpt-oss")


class ModelName(NamedTuple):
    bare: str
    maker: Maker | None = None
    line: str = ""  # Claude's "opus", "sonnet" or "haiku"
    version: Version = UNVERSIONED


def bare_name(model: str) -> str:
    """The name in lower case, without its provider, region or variant."""
    return _PREFIXES.sub("", split_variant(model)[0].lower().rpartition("/")[2][:_LONGEST_NAME])


def split_variant(model: str) -> tuple[str, str | None]:
    """The name and its variant: `claude-opus-4-6[1m]` gives "claude-opus-4-6" and "1m"."""
    match = _VARIANT.search(model)
    return (model[: match.start()], match[1].lower()) if match else (model, None)


def setting_for(table: Mapping[str, _Value], model: str, provider: str | None = None) -> _Value | None:
    """The value whose key fits the model best. A key may leave out the provider and the release date."""
    bare, variant = bare_name(model), model.removeprefix(split_variant(model)[0])
    names = [f"{provider}/{model}"] if provider else []
    names += [model, model.rpartition("/")[2], bare + variant, _RELEASE.sub("", bare) + variant]
    if exact := next((name for name in names if name in table), None):
        return table[exact]
    keys = {key: key for key in table}
    patterns = [pattern for name in names if (pattern := for_model(keys, name))]
    return table[max(patterns, key=len)] if patterns else None


def read_name(model: str) -> ModelName:
    bare = bare_name(model)
    if _CLAUDE.match(bare):
        line = _CLAUDE_LINE.search(bare)
        return ModelName(bare, "anthropic", line[0] if line else "", _version(_VERSION.search(bare)))
    if bare.startswith("gemini"):
        return ModelName(bare, "google", "", _version(_VERSION.search(bare)))
    if gpt := _GPT.match(bare):
        # Azure spells GPT-3.5 without its dot.
        return ModelName(bare, "openai", "", (3, 5) if gpt[1] == "35" else _version(gpt))
    if reasoner := _OPENAI_REASONER.match(bare):
        # These frame a prompt as GPT-5 does. The series has no member after o4 that we know.
        return ModelName(bare, "openai", "", (5, 0) if int(reasoner[1] or 0) <= 4 else UNVERSIONED)
    return ModelName(bare)


def _version(match: re.Match[str] | None) -> Version:
    return (int(match[1]), int(match[2] or 0)) if match else UNVERSIONED
