"""One package for each coding agent. Each exports `KERNEL`, and is imported only when needed."""

from collections.abc import Iterator
from importlib import import_module

from ctx_sidecar.kernels.base import Kernel

_MODULES = {
    "pi": "pi_family.pi",  # before omp: a file that shows neither dialect is pi's
    "omp": "pi_family.omp",
    "qwen-code": "qwen_code",  # before Claude Code, whose rows have the same ids
    "claude-code": "claude_code",
    "codex": "codex",
    "opencode": "opencode",
    "kilo": "opencode.kilo",  # after opencode: a database that shows neither name is opencode's
    "gemini-cli": "gemini_cli",
    "copilot-cli": "copilot_cli",
    "kimi-code": "kimi_code",
}
NAMES = tuple(_MODULES)


def kernel_named(name: str) -> Kernel | None:
    """None for an agent that only records, and has no package here."""
    if name not in _MODULES:
        return None
    kernel: Kernel = import_module(f"{__name__}.{_MODULES[name]}").KERNEL
    return kernel


def all_kernels() -> Iterator[Kernel]:
    return filter(None, map(kernel_named, NAMES))


def title_of(name: str) -> str:
    kernel = kernel_named(name)
    return kernel.title if kernel else name
