"""A title for a session to which its kernel has given none: the first thing that its user asked."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.prompt.labels import masked
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.journal.store import Journal
from ctx_sidecar.kernels.base import Transcript
from ctx_sidecar.sessions.glance import glance
from ctx_sidecar.sessions.library import Library
from ctx_sidecar.sessions.open_session import OpenSession, Reading
from ctx_sidecar.sessions.sent_prompt import PromptReader

_LONGEST_TITLE = 80
_MOST_PROMPTS = 20
_MOST_KEPT = 256
# A first prompt stays while its branch grows, but its record can expire.
_KEPT_SECONDS = 300
# What kernels and editors put before the user's words. No tag of HTML has such a name.
_ATTACHED = re.compile(
    r"\s*<(?P<closing>/?)(?P<tag>file|skill|image|[A-Za-z]+[-_][\w-]+)(?:\s[^<>]{0,1000})?>"
)


class LiveTitles:
    """The titles of sessions that are being followed, at no cost for each turn."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._known = Lru[object, tuple[str, float, float]](_MOST_KEPT)

    def of(self, reading: Reading) -> str | None:
        if reading.info.title:
            return reading.info.title
        key, now = (reading.info, reading.assessment.identity.branch_id), time.monotonic()
        title, modified, good_until = self._known.get(key) or ("", 0.0, 0.0)
        if now >= good_until or (not title and modified != reading.modified):
            title = self._first_prompt(reading)
            self._known[key] = title, reading.modified, now + _KEPT_SECONDS
        return title or None

    def _first_prompt(self, reading: Reading) -> str:
        if (title := glance(reading.info, title_from_transcript)) is not None:
            return title
        with suppress(SidecarError), self._library.open(reading.info.ref) as session:
            return title_from_records(session, self._library.journal)
        return ""


def title_from_transcript(transcript: Transcript) -> str:
    """Empty if it has no prompt."""
    return _first_title(transcript.typed_prompts())


def title_from_records(session: OpenSession, journal: Journal) -> str:
    """For a session with no transcript. Empty unless its first request is on record."""
    exchanges = [step for step in session.steps() if isinstance(step, Exchange)]
    blocks = PromptReader(session, journal).sent(exchanges[-1]).prompt.blocks if exchanges else []
    return _first_title(block.text for block in blocks if block.group == "user messages")


def _first_title(prompts: Iterator[str]) -> str:
    return next(filter(None, map(_as_title, islice(prompts, _MOST_PROMPTS))), "")


def _as_title(prompt: str) -> str:
    start = 0
    while opening := _ATTACHED.match(prompt, start):
        closing = f"</{opening['tag']}>"
        end = -1 if opening["closing"] else prompt.find(closing, opening.end())
        start = opening.end() if end < 0 else end + len(closing)
    words = prompt[start:].lstrip()[: 20 * _LONGEST_TITLE].split()
    return one_line(masked(" ".join(words)), _LONGEST_TITLE)
