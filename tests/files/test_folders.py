import sys

import platformdirs
import pytest

from ctx_sidecar.files.folders import comparable, spellings
from ctx_sidecar.files.user_folders import APPLICATION, user_config_folder, user_data_folder


@pytest.mark.parametrize(
    ("long", "plain"),
    [(r"\\?\UNC\harbour\share\app", r"\\harbour\share\app"), (r"\\?\C:\work\app", r"C:\work\app")],
)
def test_a_windows_path_is_the_same_with_its_long_prefix(long, plain, monkeypatch):
    monkeypatch.setattr("os.path.realpath", str)  # Windows would look for the share
    assert (comparable(long), spellings(long)) == (comparable(plain.upper()), {plain})


@pytest.mark.skipif(sys.platform == "win32", reason="case never counts in Windows paths")
@pytest.mark.parametrize(("platform", "is_same"), [("darwin", True), ("linux", False)])
def test_case_is_ignored_on_macos(monkeypatch, home, platform, is_same):
    monkeypatch.setattr(sys, "platform", platform)
    assert (comparable(f"{home}/Projects/app") == comparable(f"{home}/projects/app")) == is_same


@pytest.mark.parametrize("elsewhere", [False, True])
def test_the_users_folders_are_those_of_platformdirs(elsewhere, home, monkeypatch):
    for variable in ("XDG_DATA_HOME", "XDG_CONFIG_HOME") if elsewhere else ():
        monkeypatch.setenv(variable, str(home / variable))
    assert user_data_folder() == platformdirs.user_data_path(APPLICATION, appauthor=False)
    assert user_config_folder() == platformdirs.user_config_path(APPLICATION, appauthor=False)
