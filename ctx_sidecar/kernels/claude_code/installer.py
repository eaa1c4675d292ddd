"""Adding the status line and the Stop hook to the user's settings, and taking them out again."""

import json
from hashlib import sha256
from pathlib import Path

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import as_list
from ctx_sidecar.files.data_folder import HOME_VARIABLE
from ctx_sidecar.files.reading import read_json
from ctx_sidecar.kernels.base import Environment, FileChange, Installer, SharedFileChange
from ctx_sidecar.kernels.claude_code import commands
from ctx_sidecar.kernels.claude_code.json_text import JsonPath
from ctx_sidecar.kernels.claude_code.settings_file import STOP_HOOKS, UserSettings

_HOOK_SECONDS = 10


class SettingsInstaller(Installer):
    adds = "a status line and a Stop hook, which record the window, the live model and rewinds"

    def is_installed(self, environment: Environment) -> bool:
        try:
            settings = UserSettings(environment)
        except SidecarError:
            return False
        has_hook = any(map(commands.calls_us, settings.hooks.values()))
        return has_hook and commands.calls_us(settings.status_command)

    def plan_install(self, environment: Environment, data_folder: Path) -> list[FileChange]:
        settings = UserSettings(environment)
        empty, before = settings.empty_containers(), _outline(settings)
        # The kernel may be started without the variable, as it is from an editor.
        home = data_folder if environment.variables.get(HOME_VARIABLE) else None
        _add_status_line(settings, home)
        _add_hook(settings, home)
        if not settings.is_changed:
            return []
        changes = [_change(settings, settings.content, "add the status line and the Stop hook", before)]
        if empty:
            summary = "note the empty settings that removal is to leave"
            changes.append(FileChange(_note_path(settings, data_folder), json.dumps(empty).encode(), summary))
        return changes

    def plan_removal(self, environment: Environment, data_folder: Path) -> list[FileChange]:
        settings = UserSettings(environment)
        note = _note_path(settings, data_folder)
        were_empty, before = _read_note(note), _outline(settings)
        _remove_status_line(settings)
        _remove_hooks(settings, were_empty)
        if not settings.is_changed:
            return []
        is_ours_alone = not settings.data and [] not in were_empty and not settings.path.is_symlink()
        content = None if is_ours_alone else settings.content
        changes = [_change(settings, content, "remove the status line and the Stop hook", before)]
        if were_empty:
            changes.append(FileChange(note, None, "delete the note on empty settings"))
        return changes


def _change(settings: UserSettings, content: bytes | None, summary: str, before: list[str]) -> FileChange:
    return SharedFileChange(settings.path, content, summary, settings.found, before, _outline(settings))


def _outline(settings: UserSettings) -> list[str]:
    """The settings that setup touches. The user's own commands are not quoted, as they may hold a token."""
    named = {"statusLine": settings.status_command} if settings.status_command else {}
    for (group, _), command in settings.hooks.items():
        if commands.our_arguments(command) is not None:
            named[f"hooks.Stop[{group}]"] = command
    return [f"{name}: {commands.shown(command)}" for name, command in named.items()]


def _add_status_line(settings: UserSettings, home: Path | None) -> None:
    command = settings.status_command
    if not isinstance(command, str):
        settings.set(["statusLine"], {"type": "command", "command": commands.our_command(home)})
    elif (arguments := commands.our_arguments(command)) is not None:
        _update(settings, ["statusLine", "command"], command, commands.our_command(home, *arguments))
    elif not commands.calls_us(command):
        settings.set(["statusLine", "command"], commands.our_command(home, commands.AFTER_FLAG, command))


def _add_hook(settings: UserSettings, home: Path | None) -> None:
    wanted = commands.our_command(home, commands.HOOK_FLAG)
    for (group, place), command in settings.hooks.items():
        if commands.our_arguments(command) is not None:
            _update(settings, [*STOP_HOOKS, group, "hooks", place, "command"], command, wanted)
    if any(map(commands.calls_us, settings.hooks.values())):
        return
    matched = {"hooks": [{"type": "command", "command": wanted, "timeout": _HOOK_SECONDS}]}
    if settings.get("hooks") is None:
        settings.set(["hooks"], {"Stop": [matched]})
    elif settings.get(*STOP_HOOKS) is None:
        settings.set(STOP_HOOKS, [matched])
    else:
        settings.set([*STOP_HOOKS, len(as_list(settings.get(*STOP_HOOKS)))], matched)


def _update(settings: UserSettings, path: JsonPath, command: object, wanted: str) -> None:
    """The program may have moved since it was set up."""
    if command != wanted:
        settings.set(path, wanted)


def _remove_status_line(settings: UserSettings) -> None:
    match commands.our_arguments(settings.status_command):
        case [commands.AFTER_FLAG, own]:
            settings.set(["statusLine", "command"], own)
        case []:
            settings.remove(["statusLine"])


def _remove_hooks(settings: UserSettings, were_empty: list[object]) -> None:
    ours = [key for key, command in settings.hooks.items() if commands.our_arguments(command) is not None]
    for group, place in reversed(ours):
        is_alone = sum(other == group for other, _ in settings.hooks) == 1
        settings.remove([*STOP_HOOKS, group] if is_alone else [*STOP_HOOKS, group, "hooks", place])
    for path in (STOP_HOOKS, ["hooks"]) if ours else ():
        if not settings.get(*path) and path not in were_empty:
            settings.remove(path)


def _note_path(settings: UserSettings, data_folder: Path) -> Path:
    """The file in which setup notes the containers that it found empty, for removal to leave."""
    return data_folder / f"claude-code-setup-{sha256(bytes(settings.path)).hexdigest()[:12]}.json"


def _read_note(path: Path) -> list[object]:
    try:
        return as_list(read_json(path))
    except (SidecarError, ValueError):
        return []
