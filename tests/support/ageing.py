"""Files that the index will take for settled, without a wait."""

import os
import time

from ctx_sidecar.index import cards, stamped


def trust_new_files(monkeypatch):
    """A test's later writes still change each file's size or its time."""
    for module in (cards, stamped):
        monkeypatch.setattr(module, "settled_before", lambda *_: True)


def backdate(path, seconds):
    moment = time.time() - seconds
    os.utime(path, (moment, moment))


def forbid_opening(monkeypatch, direct):
    def refuse(ref):
        raise AssertionError(f"{ref} was opened")

    monkeypatch.setattr(direct.sidecar.library, "open", refuse)
