"""The headers of image files, which is all that sizing reads."""

import base64
import struct


def png(width, height):
    return b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII", 13, b"IHDR", width, height) + bytes(600)


def gif(width, height):
    return b"GIF89a" + struct.pack("<HH", width, height) + bytes(20)


def jpeg(width, height, metadata_segments=0):
    # A thumbnail inside the metadata has a frame header of its own.
    thumbnail = struct.pack(">HHBHH", 0xFFC0, 17, 8, 16, 16).ljust(60_000, b"\0")
    metadata = struct.pack(">HH", 0xFFE1, len(thumbnail) + 2) + thumbnail
    return b"\xff\xd8" + metadata * metadata_segments + struct.pack(">HHBHH", 0xFFC2, 17, 8, height, width)


def lossy_webp(width, height):
    return _webp(b"VP8 ", b"\0\0\0\x9d\x01\x2a" + struct.pack("<HH", width, height))


def lossless_webp(width, height):
    return _webp(b"VP8L", b"\x2f" + struct.pack("<I", width - 1 | height - 1 << 14))


def extended_webp(width, height):
    return _webp(b"VP8X", bytes(4) + (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little"))


def encoded(data):
    return base64.b64encode(data).decode()


def _webp(kind, payload):
    return b"RIFF" + bytes(4) + b"WEBP" + kind + bytes(4) + payload
