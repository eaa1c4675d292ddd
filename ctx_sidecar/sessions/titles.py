"""A title for a session to which its kernel has given none: the first thing that its user asked."""

import re
from collections.abc import Iterator
from itertools import islice

from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.prompt.labels import masked
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.journal.store import Journal
from ctx_sidecar.sessions.open_session import OpenSession
from ctx_sidecar.sessions.sent_prompt import PromptReader

_LONGEST_TITLE = 80
_MOST_PROMPTS = 20
# What kernels and editors put before the user's words. No tag of HTML has such a name.
_ATTACHED = re.compile(
    r"\s*<(?P<closing>/?)(?P<tag>file|skill|image|[A-Za-z]+[-_][\w-]+)(?:\s[^<>]{0,1000})?>"
)


def title_from_prompt(session: OpenSession, journal: Journal) -> str | None:
    has_transcript = session.transcript.holds_messages
    prompts = session.transcript.typed_prompts() if has_transcript else _recorded_prompts(session, journal)
    return next(filter(None, map(_as_title, islice(prompts, _MOST_PROMPTS))), None)


def _recorded_prompts(session: OpenSession, journal: Journal) -> Iterator[str]:
    exchanges = [step for step in session.steps() if isinstance(step, Exchange)]
    blocks = PromptReader(session, journal).sent(exchanges[-1]).prompt.blocks if exchanges else []
    return (block.text for block in blocks if block.group == "user messages")


def _as_title(prompt: str) -> str:
    start = 0
    while opening := _ATTACHED.match(prompt, start):
        closing = f"</{opening['tag']}>"
        end = -1 if opening["closing"] else prompt.find(closing, opening.end())
        start = opening.end() if end < 0 else end + len(closing)
    words = prompt[start:].lstrip()[: 20 * _LONGEST_TITLE].split()
    return one_line(masked(" ".join(words)), _LONGEST_TITLE)
