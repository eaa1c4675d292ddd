"""Setup's change to a file that the user and the kernel write too."""

from ctx_sidecar.kernels.base import FileChange


class SharedFileChange(FileChange, frozen=True):
    found: bytes | None  # the content that it was planned on; None if there was no file
    # What a diff may show in place of the file, whose other lines can hold credentials.
    outline_before: list[str]
    outline_after: list[str]
