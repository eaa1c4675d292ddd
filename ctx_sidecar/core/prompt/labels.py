"""Naming parts as the session's owner would: `Bash pytest -q`, `Read src/app.py`."""

import re
from functools import lru_cache

from msgspec.structs import replace

from ctx_sidecar.core.json_values import as_count, as_dict
from ctx_sidecar.core.prompt.content import Block, Subject
from ctx_sidecar.core.prompt.subjects import subject_of

_LONGEST_SUBJECT = 72
_HOME = re.compile(r"/(?:home|Users)/[^/]+|/root\b|[A-Za-z]:[\\/]Users[\\/][^\\/]+")
_FIRST_LINE_KEYS = ("offset", "start_line", "startLine")
# A label goes to places that text does not, so whatever in it may be a credential is masked.
_SECRET = re.compile(
    r"""(?P<before>
          (?:token|secret|passw(?:or)?d|api[-_]?key|access[-_]?key|authorization|cookie|credentials?|_key|_pass)
            ["']?(?:=|:\ ?)["']?(?:(?:bearer|basic|token)\ )?
        | --(?:token|password|secret|api-key|user)\ ["']? | \ -u\ ["']?(?=[^\s:]+:)
        | \bbearer\ | [?&](?:key|sig|signature)=
        ) [^\s"'&]+
      | (?<=://) [^\s/@:]+ (?::[^\s/@]+)? (?=@)
      | \b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm)[-_][\w-]{16,}
      | \b(?:AKIA|AIza|eyJ)[\w.-]{16,}""",
    re.IGNORECASE | re.VERBOSE,
)
# That pattern is slow. In lower case, whatever it matches holds one of these.
_SECRET_SIGN = re.compile(
    r"token|secret|pass|key|authorization|cookie|credential|--user| -u |bearer|[?&]sig|://"
    r"|sk[-_]|pk[-_]|rk[-_]|gh.[-_]|github_pat|glpat|xox|hf[-_]|npm[-_]|akia|aiza|eyj"
)


def labelled(blocks: list[Block], workspace: str | None, start: int = 0) -> list[Block]:
    """The blocks from `start` on, with a subject on each call and its result, and short paths in labels."""
    calls: dict[str | None, tuple[Subject, str] | None] = {}
    named, first = [], _earliest_call(blocks, start)
    for block in blocks[first:]:
        call = block.call_id or block.tool
        if block.kind == "toolCall":
            subject = block.subject or subject_of(block.data)
            calls[call] = (subject, _shown(subject, block.data, workspace)) if subject else None
        if block.kind in ("toolCall", "toolResult") and (about := calls.get(call)):
            # A skill that is loaded by reading its file is named by its group already.
            name = block.tool if block.category == "skills" and block.tool else block.label
            label = name if about[1] in name.split(" ") else f"{name} {about[1]}"
            block = replace(block, subject=about[0], label=label)
        elif block.kind == "file" or block.purpose == "instructionFile":
            subject = Subject("file", block.label) if block.kind == "file" else None
            block = replace(block, subject=subject, label=short_path(block.label, workspace))
        named.append(block)
    return named[start - first :]


def _earliest_call(blocks: list[Block], start: int) -> int:
    """How far back the calls lie that the results from `start` on take their subjects from."""
    awaited: set[str | None] = set()
    for place in reversed(range(len(blocks) if start else 0)):
        block = blocks[place]
        if place < start and not awaited:
            return place + 1
        if block.kind == "toolResult" and place >= start:
            awaited.add(block.call_id or block.tool)
        elif block.kind == "toolCall":
            awaited.discard(block.call_id or block.tool)
    return 0


def short_path(path: str, workspace: str | None) -> str:
    """Relative to the workspace, and cut at the front so that the file's name stays."""
    path = relative(path, workspace)
    if len(path) <= _LONGEST_SUBJECT:
        return path
    tail = path[1 - _LONGEST_SUBJECT :]
    folder_end = re.search(r"[\\/]", tail)
    return "…" + tail[folder_end.start() if folder_end else 0 :]


def masked(text: str) -> str:
    """With stars for whatever in it may be a credential."""
    if text.isascii() and not _SECRET_SIGN.search(text.lower()):
        return text
    return _SECRET.sub(lambda found: f"{found['before'] or ''}***", text)


def _shown(subject: Subject, arguments: object, workspace: str | None) -> str:
    if subject.kind == "file":
        line = max(as_count(as_dict(arguments).get(key)) for key in _FIRST_LINE_KEYS)
        return short_path(subject.text, workspace) + (f":{line}" if line > 1 else "")
    opening = " ".join(subject.text[: 20 * _LONGEST_SUBJECT].split())
    text = masked(relative(opening, workspace))
    if len(text) <= _LONGEST_SUBJECT:
        return text
    # The end of a command is often the file that it works on.
    head, _, last_word = text.rpartition(" ")
    is_path = head and re.search(r"[\\/]", last_word)
    name = re.split(r"[\\/]", last_word.strip("\"'"))[-1] if is_path else ""
    ending = f"…/{name}" if 0 < len(name) < _LONGEST_SUBJECT // 2 else "…"
    return text[: _LONGEST_SUBJECT - len(ending)] + ending


def relative(text: str, workspace: str | None) -> str:
    """The text, with each path in it relative to the workspace or else to its user's home."""
    root = (workspace or "").rstrip("\\/")
    home = _HOME.match(root)
    if len(root) > 2:
        text = _mentions(root).sub(lambda found: "" if found["inside"] else ".", text)
    return _mentions(home[0]).sub(lambda found: "~" + (found["inside"] or ""), text) if home else text


@lru_cache(maxsize=8)
def _mentions(folder: str) -> re.Pattern[str]:
    """Matches the folder itself, or the start of a path inside it, with either kind of slash."""
    spelling = r"[\\/]+".join(map(re.escape, re.split(r"[\\/]", folder)))
    return re.compile(rf"""(?<![\w.~/\\-]){spelling}(?:(?P<inside>[\\/]+)(?=[^\s"'])|[\\/]?(?![^\s"';)]))""")
