"""Bare programs that do only what ours cannot avoid."""

import sys
from pathlib import Path


def floor(name: str) -> list[str]:
    """The command that runs one."""
    return [sys.executable, str(Path(__file__).with_name(f"{name}.py"))]
