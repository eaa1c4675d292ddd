"""Opening a file without getting in another process's way. Each platform needs its own call."""

import os
import sys

if sys.platform == "win32":
    import _winapi
    import msvcrt

    _APPEND_DATA, _SHARE_ALL, _OPEN_ALWAYS = 0x4, 0x7, 4

    def open_to_read(path: str | os.PathLike[str]) -> int:
        """A file opened the usual way could not be deleted or replaced by its kernel meanwhile."""
        handle = _winapi.CreateFile(
            os.fspath(path), _winapi.GENERIC_READ, _SHARE_ALL, 0, _winapi.OPEN_EXISTING, 0, 0
        )
        return msvcrt.open_osfhandle(handle, os.O_RDONLY)

    def open_to_append(path: str | os.PathLike[str]) -> int:
        """The C runtime appends by seeking first, which is not atomic. The system's own way is."""
        access = _winapi.GENERIC_READ | _APPEND_DATA
        handle = _winapi.CreateFile(os.fspath(path), access, _SHARE_ALL, 0, _OPEN_ALWAYS, 0, 0)
        return msvcrt.open_osfhandle(handle, os.O_APPEND)

else:

    def open_to_read(path: str | os.PathLike[str]) -> int:
        """It does not wait, should a FIFO have taken the file's place."""
        return os.open(path, os.O_RDONLY | os.O_NONBLOCK)

    def open_to_append(path: str | os.PathLike[str]) -> int:
        return os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)
