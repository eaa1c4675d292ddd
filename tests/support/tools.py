"""Where the scripts in .ci/install put the kernels, editors and models that live tests run."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


def tool(name: str) -> Path:
    folder = Path(os.environ.get("CTX_TEST_TOOLS") or REPOSITORY / ".tools") / name
    assert folder.is_dir(), f"{name} is not installed; run: bash .ci/install/{name}.sh {folder}"
    return folder
