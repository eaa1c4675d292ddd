"""Bounds on input, each far above anything real. docs/limits.md lists them."""

MIB = 1 << 20

FRAME_BYTES = 128 * MIB
LINE_BYTES = 64 * MIB
# A compressed or UTF-16 transcript has to be unpacked whole before it can be read from its end.
UNPACKED_BYTES = 1024 * MIB
NESTING = 200
SUBSCRIPTIONS = 256
CHAINED_FILES = 1000
PROBLEMS = 20
# A title is made from a prompt within this many bytes of a transcript's start.
TITLE_REACH = 16 * MIB
