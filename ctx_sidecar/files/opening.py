"""Opening a file without getting in another process's way. Each platform needs its own call."""

import os
import sys

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

    _READ, _APPEND_DATA, _SHARE_ALL, _OPEN_EXISTING, _OPEN_ALWAYS = 0x8000_0000, 0x4, 0x7, 3, 4

    # Before Python 3.11.8 and 3.12.2, `_winapi.CreateFile` finds no file whose name is not ASCII.
    _create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    _create_file.argtypes = (LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE)
    _create_file.restype = HANDLE

    def open_to_read(path: str | os.PathLike[str]) -> int:
        """A descriptor that lets the kernel delete or replace the file while it is open."""
        return _open(path, _READ, _OPEN_EXISTING, os.O_RDONLY)

    def open_to_append(path: str | os.PathLike[str]) -> int:
        """A descriptor whose appends are atomic, unlike the C runtime's, which seek first."""
        return _open(path, _READ | _APPEND_DATA, _OPEN_ALWAYS, os.O_APPEND)

    def _open(path: str | os.PathLike[str], access: int, disposition: int, flags: int) -> int:
        handle = _create_file(os.fspath(path), access, _SHARE_ALL, None, disposition, 0, None)
        if handle == HANDLE(-1).value:
            raise ctypes.WinError(ctypes.get_last_error())
        return msvcrt.open_osfhandle(handle, flags | os.O_NOINHERIT)

else:

    def open_to_read(path: str | os.PathLike[str]) -> int:
        """A descriptor, without waiting if a FIFO has taken the file's place."""
        return os.open(path, os.O_RDONLY | os.O_NONBLOCK)

    def open_to_append(path: str | os.PathLike[str]) -> int:
        return os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)
