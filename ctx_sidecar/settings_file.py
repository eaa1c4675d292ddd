"""The user's settings: one TOML file, overridden by an editor's. A mistake costs only the key that has it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import fields, replace

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.text.language import Voice, speak, tr
from ctx_sidecar.files.data_folder import HOME_VARIABLE, DataFolder
from ctx_sidecar.files.reading import read_text
from ctx_sidecar.files.stamps import stamp
from ctx_sidecar.files.user_folders import user_config_folder
from ctx_sidecar.protocol.base import Problem

_FILE_NAME = "settings.toml"


def settings_path(variables: Mapping[str, str], folder: DataFolder) -> Path:
    if variables.get(HOME_VARIABLE):
        return folder.path / _FILE_NAME
    return user_config_folder() / _FILE_NAME


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.overrides: Json = {}
        self.client_locale: str | None = None
        self._chooses_words = False
        self._loaded_for: object = (None, {})
        self._loaded: tuple[Settings, list[Problem]] = (Settings(), [])

    def choose_words(self, client_locale: str | None = None) -> None:
        """From now on these settings choose the process's language. Without this it stays English."""
        self.client_locale, self._chooses_words, self._loaded_for = client_locale, True, None
        self.current()

    def current(self) -> tuple[Settings, list[Problem]]:
        inputs = (stamp(self.path), self.overrides)
        if inputs != self._loaded_for:
            self._loaded, self._loaded_for = self._load(), inputs
        return self._loaded

    def _load(self) -> tuple[Settings, list[Problem]]:
        settings, faults = self._parse()
        if self._chooses_words:
            unspoken = self._speak(settings)
            faults = (self._parse()[1] if faults else []) + unspoken  # again, in the language that they chose
        return settings, [Problem("badSetting", fault) for fault in sorted(faults)]

    def _parse(self) -> tuple[Settings, list[str]]:
        faults: list[str] = []
        written = self._read(faults)
        known = {field.encode_name for field in fields(Settings)}
        faults += [
            tr("{path}: `{key}` is not a setting", path=self.path, key=key)
            for key in written
            if key not in known
        ]
        values: Json = {}
        for origin, given in ((str(self.path), written), (tr("Editor settings"), self.overrides)):
            for key in known & given.keys():
                _take(values, key, given[key], origin, faults)
        settings = msgspec.convert(values, Settings)
        settings = replace(
            settings,
            tokenizers={model: self._absolute(path) for model, path in settings.tokenizers.items()},
            catalogues=settings.catalogues and self._absolute(settings.catalogues),
            claude_config_folders=tuple(map(self._absolute, settings.claude_config_folders)),
        )
        return settings, faults

    def _speak(self, settings: Settings) -> list[str]:
        """Returns what went wrong."""
        locale, advises = settings.locale or self.client_locale or "en", settings.command_line_advice
        if locale.startswith("en") and not settings.catalogues:  # the words as written: nothing is loaded
            speak(Voice(advises_commands=advises))
            return []
        from ctx_sidecar.locales import voice_for

        chosen, faults = voice_for(locale, settings.catalogues)
        speak(replace(chosen, advises_commands=advises))
        return faults

    def _absolute(self, path: str) -> str:
        return str(self.path.parent / os.path.expanduser(path))

    def _read(self, faults: list[str]) -> Json:
        if stamp(self.path) is None:
            return {}
        import tomllib

        try:
            return tomllib.loads(read_text(self.path))
        except (SidecarError, ValueError, RecursionError) as error:
            faults.append(tr("{path} is ignored: {error}", path=self.path, error=error))
            return {}


def _take(values: Json, key: str, value: Any, origin: str, faults: list[str]) -> None:
    if value is None or value == []:  # an empty Lua table arrives as a list
        return
    # A table is taken entry by entry, so that one bad model does not cost the others.
    entries = (
        [(f"{key}.{name}", {name: inner}) for name, inner in value.items()] if isinstance(value, dict) else []
    )
    for name, piece in entries or [(key, value)]:
        try:
            msgspec.convert({key: piece}, Settings)
        except msgspec.ValidationError as error:
            faults.append(
                tr(
                    "{origin}: `{name}` is ignored: {error}",
                    origin=origin,
                    name=name,
                    error=str(error).partition(" - at ")[0],
                )
            )
        else:
            values[key] = values.get(key, {}) | piece if isinstance(piece, dict) else piece
