"""The user's Claude Code settings, read strictly and edited as text."""

import codecs
import json

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_dict, as_list, as_name
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.kernels.claude_code.discovery import config_folder
from ctx_sidecar.kernels.claude_code.json_text import JsonPath, with_value, without

STOP_HOOKS = ["hooks", "Stop"]
_NEW_FILE = "{}\n"


class UserSettings:
    """Raises SidecarError("setupRefused") for a file that cannot be changed safely."""

    def __init__(self, environment: Environment) -> None:
        self.path = config_folder(environment) / "settings.json"
        self.found = stored = self._read()
        self._mark = codecs.BOM_UTF8 if stored and stored.startswith(codecs.BOM_UTF8) else b""
        try:
            text = (stored or b"").decode("utf-8-sig")
            self._text = self._original = text if text.strip() else _NEW_FILE
            self.data: Json = json.loads(self._text, parse_constant=_reject)
        except (ValueError, RecursionError) as error:
            place = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            raise self._refusal(f"it is not valid JSON in UTF-8{place}") from None
        self._check_shape()

    @property
    def content(self) -> bytes:
        return self._mark + self._text.encode(errors="backslashreplace")

    @property
    def is_changed(self) -> bool:
        return self._text != self._original

    @property
    def status_command(self) -> object:
        return self.get("statusLine", "command")

    @property
    def hooks(self) -> dict[tuple[int, int], object]:
        """The commands of the Stop hooks, by their group and their place in it."""
        return {
            (group, place): as_dict(hook).get("command")
            for group, matched in enumerate(as_list(self.get(*STOP_HOOKS)))
            for place, hook in enumerate(as_list(as_dict(matched).get("hooks")))
        }

    def get(self, *keys: str) -> object:
        value: object = self.data
        for key in keys:
            value = as_dict(value).get(key)
        return value

    def set(self, path: JsonPath, value: object) -> None:
        self._replace(with_value(self._text, path, value))

    def remove(self, path: JsonPath) -> None:
        self._replace(without(self._text, path))

    def empty_containers(self) -> list[list[str]]:
        paths = [[], ["hooks"], STOP_HOOKS] if self.found is not None else []
        return [path for path in paths if self.get(*path) in ({}, [])]

    def _replace(self, text: str) -> None:
        self._text, self.data = text, json.loads(text)

    def _read(self) -> bytes | None:
        try:
            with open_regular(self.path) as file:
                return file.read()
        except SidecarError as error:
            if error.kind == "sessionNotFound" and not self.path.exists():
                return None
            raise SidecarError("setupRefused", str(error)) from None

    def _check_shape(self) -> None:
        if not isinstance(self.data, dict):
            raise self._refusal("it does not hold a JSON object")
        for path, expected in ((["statusLine"], dict), (["hooks"], dict), (STOP_HOOKS, list)):
            if not isinstance(self.get(*path), expected | None):
                noun = "a list" if expected is list else "an object"
                raise self._refusal(f"`{'.'.join(path)}` is not {noun}")
        if self.get("statusLine") is not None and not as_name(self.status_command):
            raise self._refusal("`statusLine` has no command")

    def _refusal(self, why: str) -> SidecarError:
        return SidecarError("setupRefused", f"{self.path} was left as it is: {why}")


def _reject(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")
