"""Where this user's data and settings belong.

platformdirs decides. Its import would add a tenth to each refresh of the status line, so the plain case on
Linux and macOS is spelt out here.
"""

import os
import sys
from pathlib import Path

APPLICATION = "ctx-sidecar"


def user_data_folder() -> Path:
    if plain := _by_convention("XDG_DATA_HOME", ".local/share"):
        return plain
    import platformdirs

    return platformdirs.user_data_path(APPLICATION, appauthor=False)


def user_config_folder() -> Path:
    if plain := _by_convention("XDG_CONFIG_HOME", ".config"):
        return plain
    import platformdirs

    return platformdirs.user_config_path(APPLICATION, appauthor=False)


def _by_convention(variable: str, on_linux: str) -> Path | None:
    """None on other systems, Android among them, and where the environment names another place."""
    below_home = {"linux": on_linux, "darwin": "Library/Application Support"}.get(sys.platform)
    home = os.environ.get("HOME", "")
    is_plain = os.path.isabs(home) and variable not in os.environ and "ANDROID_DATA" not in os.environ
    return Path(home, below_home, APPLICATION) if below_home and is_plain else None
