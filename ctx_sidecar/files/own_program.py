"""Starting this program again, whether a Python runs it or it is a frozen build."""

import sys

IS_FROZEN = getattr(sys, "frozen", False)


def own_command() -> list[str]:
    # -P keeps the working folder, which may be an untrusted project, off the import path.
    return [sys.executable] if IS_FROZEN else [sys.executable, "-P", "-m", "ctx_sidecar"]
