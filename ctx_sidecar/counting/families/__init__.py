"""What each maker's models see of a prompt. The model decides, whichever API carries the request."""

from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.counting.families.base import Family
from ctx_sidecar.counting.families.claude import Claude
from ctx_sidecar.counting.families.gemini import Gemini
from ctx_sidecar.counting.families.gpt import Gpt
from ctx_sidecar.counting.names import Maker, read_name

_FAMILIES: dict[Maker | None, type[Family]] = {
    "anthropic": Claude,
    "google": Gemini,
    "openai": Gpt,
    None: Family,
}


def family_of(model: str, prompt: Prompt) -> Family:
    name = read_name(model)
    return _FAMILIES[name.maker](name, prompt)
