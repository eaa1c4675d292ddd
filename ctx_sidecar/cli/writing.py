"""Writing to an output that may have gone."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.files.reading import reason


@contextmanager
def writing() -> Iterator[None]:
    """A terminal that has been closed, and a closed pipe on Windows, have errors of their own."""
    try:
        yield
    except OSError as error:
        if isinstance(error, ConnectionError) or error.errno == (
            errno.EINVAL if os.name == "nt" else errno.EIO
        ):
            raise BrokenPipeError from None
        raise SidecarError("storeFailed", f"The output cannot be written: {reason(error)}") from None
