import pytest

from ctx_sidecar.cli import main


@pytest.fixture
def run(capsys, monkeypatch, workspace):
    """Runs a command in this process, and gives its status and all that it printed."""
    monkeypatch.chdir(workspace)
    monkeypatch.setenv("COLUMNS", "80")

    def command(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as refusal:
            status = refusal.code
        return status, "".join(capsys.readouterr())

    return command
