"""`ctx-sidecar serve`."""

import argparse
import gc


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--stdio", action="store_true", help="accepted for clients that add it; stdio is all there is"
    )
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)  # `initialize` gives it again


def run(arguments: argparse.Namespace) -> int:
    # Importing lsprotocol makes many objects and no garbage. Collecting meanwhile only slows the start.
    gc.disable()
    from ctx_sidecar.server.lifetime import serve

    gc.freeze()
    gc.enable()
    serve()
