"""Prints a line whenever something changes in the folder given."""

import sys

import watchfiles

for _ in watchfiles.watch(sys.argv[1], step=20, debounce=100):
    print(flush=True)
