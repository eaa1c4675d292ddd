"""The program's entry point."""

import gc
import os
import sys


def run() -> int:
    if sys.argv[1:] == ["--as-child"]:
        from ctx_sidecar.server.worker import work

        work()
    is_status_line = sys.argv[1:2] == ["statusline"]
    if is_status_line:
        _start_lightly()
    from ctx_sidecar.cli import main

    status = main()
    if is_status_line:
        os._exit(status)  # `main` has flushed, and tearing Python down would add a tenth to the run
    return status


def _start_lightly() -> None:
    """The status line is a new process at every refresh, and nearly all of its time goes to imports."""
    gc.disable()
    if "typing_extensions" not in sys.modules:
        # msgspec can do without this module, which brings `inspect` and `ast` with it.
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        import msgspec  # noqa: F401

        del sys.modules["typing_extensions"]


if __name__ == "__main__":
    sys.exit(run())
