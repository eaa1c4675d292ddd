"""What a tool call is about: its command, file, pattern or URL. It goes by arguments, so it fits any tool."""

import re
import shlex

from ctx_sidecar.core.json_values import as_dict, as_list, as_name, as_text
from ctx_sidecar.core.prompt.content import Subject

_COMMAND_KEYS = ("command", "cmd")
_PATTERN_KEYS = ("pattern", "query", "regex", "glob")
_URL_KEYS = ("url", "uri")
_PATH_KEYS = (
    "path",
    "file_path",
    "filePath",
    "absolute_path",
    "notebook_path",
    "dir_path",
    "file",
    "filename",
)
_TITLE_KEYS = ("description", "subject", "title", "skill", "name", "question")
_SHELLS = re.compile(r"(?:.*[\\/])?(?:(?:ba|z)?sh|pwsh|powershell|cmd)(?:\.exe)?")
_CHANGE_OF_FOLDER = re.compile(r"""cd\s+(?:"[^"]*"|'[^']*'|[^\s;&]+)\s*(?:2>/dev/null\s*)?(?:&&|;|\n)\s*""")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)|\A\[([^\]\n#]+)#\w+\]", re.MULTILINE)
# Some kernels have the model call its tools from a script.
_ARGUMENT_IN_SCRIPT = re.compile(
    r"""\b(cmd|command|pattern|query|url|path)["']?\s*:\s*(["'`])((?:\\.|(?!\2)[^\\\n]){1,2000}+)\2"""
)
_SEARCHED_LENGTH = 20_000
_DEEPEST = 3


def subject_of(arguments: object) -> Subject | None:
    """None if the arguments hold no text or number at all."""
    if isinstance(arguments, str):
        return _in_text(arguments) or _other(arguments)
    fields = as_dict(arguments)
    for key in _COMMAND_KEYS:
        if key in fields and (command := _command(fields[key])):
            return Subject("command", command)
    path = path_in(fields)
    if pattern := _first(fields, _PATTERN_KEYS):
        return Subject("pattern", f"{pattern} in {path}" if path else pattern)
    if url := _first(fields, _URL_KEYS):
        return Subject("url", url)
    if path:
        return Subject("url" if "://" in path else "file", path)
    if title := _first(fields, _TITLE_KEYS):
        return _other(title)
    scripts = (as_text(fields.get(key)) for key in ("input", "patch", "patchText", "code"))
    return next(filter(None, map(_in_text, scripts)), None) or _other(_first_value(fields, _DEEPEST))


def path_in(arguments: object) -> str | None:
    return _first(as_dict(arguments), _PATH_KEYS)


def _first(fields: dict[str, object], keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if key in fields and (name := as_name(fields[key])):
            return name
    return None


def _command(value: object) -> str:
    """Without the shell that runs it, or the `cd` that many agents put before every command."""
    words = [as_text(word) for word in as_list(value)]
    if len(words) >= 3 and _SHELLS.fullmatch(words[0]):
        value = words[-1]
    command = (as_text(value) or shlex.join(words)).strip()
    last = None
    while found := _CHANGE_OF_FOLDER.match(command, last.end() if last else 0):
        last = found
    return command[last.end() :] or last[0].rstrip(" \n;&") if last else command


def _in_text(text: str) -> Subject | None:
    if patched := _PATCHED_FILE.search(text, 0, _SEARCHED_LENGTH):
        return Subject("file", (patched[1] or patched[2]).strip())
    found = _ARGUMENT_IN_SCRIPT.search(text, 0, _SEARCHED_LENGTH)
    return subject_of({found[1]: re.sub(r"""\\(["'`\\])""", r"\1", found[3])}) if found else None


def _first_value(value: object, depth: int) -> str:
    """The first text in it, or else the first number."""
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value[:1]
        found = [text for member in members if depth and (text := _first_value(member, depth - 1))]
        return next((text for text in found if not text.isdecimal()), found[0] if found else "")
    return str(value) if isinstance(value, str | int) and not isinstance(value, bool) else ""


def _other(text: str) -> Subject | None:
    return Subject("other", text.strip()) if text.strip() else None
