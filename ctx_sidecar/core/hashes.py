"""Hashes for short texts. hashlib loads OpenSSL, which would add a twentieth to each status line."""

import sys
from typing import TYPE_CHECKING

__all__ = ["blake2b", "sha256"]

if TYPE_CHECKING:
    from hashlib import blake2b, sha256
else:
    try:
        from _blake2 import blake2b

        if sys.version_info >= (3, 12):
            from _sha2 import sha256
        else:
            from _sha256 import sha256
    except ImportError:  # some builds leave CPython's own out
        from hashlib import blake2b, sha256
