"""An image's dimensions, from its header alone. One that cannot be read has no dimensions."""

import binascii
import struct

from ctx_sidecar.core.json_values import Json, as_text
from ctx_sidecar.core.prompt.content import Image

# Only JPEG can have its size further in, behind metadata and thumbnails.
_HEADER_CHARACTERS = 4096
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_IMAGE_FIELDS = ("data", "base64", "image_url")
_ARGUMENT_FIELDS = ("input", "arguments")  # a call's, which are sent as text whatever they hold
_SMALL_ROW_BYTES = 16 << 10


def image_from_url(url: str, detail: str | None = None) -> Image:
    """The image has dimensions only for a data URL: nothing is ever fetched."""
    header, comma, _ = url[:256].partition(",")
    if comma and header.startswith("data:") and header.endswith(";base64"):
        return image_from_base64(url[len(header) + 1 :], detail)
    return Image(detail=detail)


def image_from_base64(encoded: str, detail: str | None = None) -> Image:
    if encoded.startswith("data:"):
        return image_from_url(encoded, detail)
    length = _HEADER_CHARACTERS
    while True:
        data = _decode(encoded[:length])
        image = image_from_bytes(data, detail)
        if image.width or length >= len(encoded) or not data.startswith(b"\xff\xd8"):
            return image
        length *= 16


def image_from_bytes(data: bytes, detail: str | None = None) -> Image:
    try:
        width, height = _dimensions(data)
    except struct.error:
        width = height = 0
    return Image(width, height, detail) if width and height else Image(detail=detail)


def cut_images_short(row: Json, row_bytes: int) -> bool:
    """Cuts the images in a large row down to their headers, in place. Returns whether there were any."""
    pending: list[object] = [row] if row_bytes > _SMALL_ROW_BYTES else []
    has_images = False
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            pending += (inner for key, inner in value.items() if key not in _ARGUMENT_FIELDS)
            for key in _IMAGE_FIELDS:
                if header := _header_of(as_text(value.get(key))):
                    value[key], has_images = header, True
    return has_images


def _header_of(encoded: str) -> str | None:
    """A beginning that gives the image's dimensions. None if it is no image, or has no shorter one."""
    length = _HEADER_CHARACTERS
    while length < len(encoded):
        if image_from_base64(encoded[:length]).width:
            return encoded[:length]
        length *= 4
    return None


def _decode(encoded: str) -> bytes:
    """Decode a prefix, which may end anywhere in a group of four."""
    letters = encoded.encode("ascii", "ignore").translate(_URL_SAFE, b"= \t\r\n")
    try:
        return binascii.a2b_base64((letters[:-1] if len(letters) % 4 == 1 else letters) + b"==")
    except binascii.Error:
        return b""


def _dimensions(data: bytes) -> tuple[int, ...]:
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return struct.unpack_from(">II", data, 16)
    if data.startswith((b"GIF87a", b"GIF89a")):
        return struct.unpack_from("<HH", data, 6)
    if data.startswith(b"\xff\xd8"):
        return _jpeg(data)
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return _webp(data)
    return 0, 0


def _jpeg(data: bytes) -> tuple[int, int]:
    position = 2
    while True:
        lead, marker, length = struct.unpack_from(">BBH", data, position)
        if lead != 0xFF:
            return 0, 0
        if marker in _JPEG_FRAMES:
            height, width = struct.unpack_from(">HH", data, position + 5)
            return width, height
        position += 1 if marker == 0xFF else 2 + length


def _webp(data: bytes) -> tuple[int, int]:
    match data[12:16]:
        case b"VP8 ":
            width, height = struct.unpack_from("<HH", data, 26)
            return width & 0x3FFF, height & 0x3FFF
        case b"VP8L":
            (bits,) = struct.unpack_from("<I", data, 21)
            return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        case b"VP8X":
            width, height = (int.from_bytes(side, "little") for side in struct.unpack_from("3s3s", data, 24))
            return width + 1, height + 1
    return 0, 0
