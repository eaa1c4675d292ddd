import pytest

from ctx_sidecar.core.settings import Price, Settings
from ctx_sidecar.settings_file import SettingsFile

TEXT = """
warningPercent = 60
[windows]
"模型-*" = 32000
[prices.local]
input = 0.5
output = 1
"""


@pytest.fixture
def file(home):
    return SettingsFile(home / "settings.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_file_reads_the_same_however_it_was_saved(file, encoding, newline):
    file.path.write_text(TEXT, encoding, newline=newline)
    expected = Settings(warning_percent=60, windows={"模型-*": 32000}, prices={"local": Price(0.5, 1)})
    assert file.current() == (expected, [])


def test_editor_settings_override_the_file_entry_by_entry(file):
    file.path.write_text("warningPercent = 60\ncriticalPercent = 80\n[windows]\na = 1\nb = 2")
    file.overrides = {"warningPercent": 50, "criticalPercent": None, "windows": {"b": 3}, "serverPath": "x"}
    assert file.current() == (Settings(50, 80, windows={"a": 1, "b": 3}), [])


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ('warningPercent = "high"', "`warningPercent`"),
        ("warningPercent = 750", "`warningPercent`"),
        ("warning_percent = 70", "`warning_percent` is not a setting"),
        ("windows.bad = -1", "`windows.bad`"),
        ("windows.gpt-4.1 = 1000", "`windows.gpt-4`"),
        ("prices.local = { input = 1 }", "`prices.local`"),
    ],
)
def test_a_mistake_names_its_key_and_costs_nothing_else(file, line, key):
    file.path.write_text(f"criticalPercent = 80\nwindows.good = 5\n{line}")
    settings, (problem,) = file.current()
    assert (settings, key in problem.message) == (Settings(critical_percent=80, windows={"good": 5}), True)


def test_a_file_that_is_no_toml_leaves_the_defaults_and_names_the_line(file):
    file.path.write_text("warningPercent = 60\n[windows\n")
    settings, (problem,) = file.current()
    assert (settings, "line 2" in problem.message) == (Settings(), True)


def test_a_tokenizers_path_is_relative_to_the_file(file, home):
    file.path.write_text('tokenizers.local = "models/tokenizer.json"')
    assert file.current()[0].tokenizers == {"local": str(home / "models" / "tokenizer.json")}
