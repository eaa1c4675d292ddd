"""Reading the cwd from a file's first row without parsing it, for kernels that file all projects together."""

import os
import re

from ctx_sidecar.core.json_values import as_name, decode_json
from ctx_sidecar.files.opening import open_to_read

_HEAD_BYTES = 2048


def cwd_after(row_type: str) -> re.Pattern[bytes]:
    return re.compile(rb'"%s".*?"cwd": ?("(?:[^"\\\n]++|\\.)*")' % re.escape(row_type).encode())


def header_cwd(path: str, pattern: re.Pattern[bytes]) -> str | None:
    """None where it is not found, as in a compressed file."""
    try:
        descriptor = open_to_read(path)  # a file object would cost as much as the read
        try:
            found = pattern.search(os.read(descriptor, _HEAD_BYTES))
        finally:
            os.close(descriptor)
        return as_name(decode_json(found[1])) if found else None
    except (OSError, ValueError):
        return None
