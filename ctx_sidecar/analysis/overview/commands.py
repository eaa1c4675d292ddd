"""The name under which a shell command's runs are summed: `git diff`, `pytest`, `npm run build`."""

import re

_SEARCHED_LENGTH = 400
_SEPARATOR = re.compile(r"&&|\|\||[;\n]")
_PLAIN_WORD = re.compile(r"[A-Za-z][\w.:+-]{0,31}")
_SETTING = re.compile(r"""\b\w+=(?:"[^"]*"|'[^']*'|\$\([^)]*\)|\S*)""")
# They only lead up to the command that does the work.
_PRELUDES = {"cd", "echo", "printf", "export", "set", "source", "pwd", "sleep", "mkdir", "for", "while", "if"}
_WRAPPERS = {"sudo", "env", "time", "timeout", "nice", "nohup", "do", "then"}
# Only after these is the next word known to be a name. After others it could be the user's own text.
_WITH_SUBCOMMAND = {
    *("git", "gh", "jj", "docker", "kubectl", "terraform", "make", "just", "mise", "go", "cargo", "dotnet"),
    *(
        "npm",
        "npx",
        "pnpm",
        "yarn",
        "bun",
        "bunx",
        "uv",
        "uvx",
        "poetry",
        "pip",
        "gradle",
        "mvn",
        "run",
        "exec",
    ),
}
_MOST_WORDS = 3


def command_name(command: str) -> str | None:
    """None if it starts with nothing that reads as a program."""
    steps = _SEPARATOR.split(_SETTING.sub("", command[:_SEARCHED_LENGTH]))
    names = list(filter(None, map(_name_of_step, steps)))
    return next((name for name in names if name not in _PRELUDES), names[0] if names else None)


def _name_of_step(step: str) -> str | None:
    words = step.lstrip(" ({").split()
    while words and (words[0] in _WRAPPERS or words[0][0].isdigit()):
        del words[0]
    if not words:
        return None
    words[0] = re.split(r"[\\/]", words[0].strip("\"'"))[-1]
    if words[0].startswith("python") and words[1:2] == ["-m"]:
        del words[:2]
    name = []
    for word in words[:_MOST_WORDS]:
        if not _PLAIN_WORD.fullmatch(word):
            break
        name.append(word)
        if word not in _WITH_SUBCOMMAND:
            break
    return " ".join(name) or None
