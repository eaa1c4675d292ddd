"""Finding opencode's database, and reading it without harm while opencode runs."""

import os
from contextlib import closing

import pytest

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import iso_time
from ctx_sidecar.files.stamps import stamp
from tests.support.client import MID_TURN, run_cli
from tests.support.direct import Direct, verdict
from tests.support.opencode_session import OpencodeDatabase, OpencodeSession


@pytest.fixture
def session(home, workspace):
    with closing(OpencodeDatabase(home)) as database:
        written = OpencodeSession(database, workspace)
        written.turn(20_000)
        yield written


def refusal(workspace, ref):
    with pytest.raises(SidecarError) as raised:
        Direct(workspace).usage(ref)
    return raised.value


def contents(folder):
    """SQLite's shared memory is meant to be written by readers."""
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm")}


def test_a_change_that_sits_in_the_log_is_announced(session, server):
    assert verdict(server.ask("context/subscribe")["usage"]) == (20_000, [])
    written = session.database.path.stat().st_mtime_ns
    server.let_pass(*MID_TURN)
    session.turn(30_000)
    assert server.change("sample", lambda usage: usage["sample"]["used"] == 30_000)
    assert session.database.path.stat().st_mtime_ns == written


def test_our_own_reading_does_not_look_like_a_change(session, home, workspace):
    """Run by root, SQLite sets the owner of the log whenever it opens it."""
    log = f"{session.database.path}-wal"
    before = stamp(log)
    run_cli(home, "usage", cwd=workspace)
    assert stamp(log) == before


@pytest.mark.parametrize("running", [True, False])
def test_reading_changes_no_file_and_leaves_none_behind(session, home, workspace, running):
    if not running:
        session.database.close()
    before = contents(session.database.path.parent)
    assert "20k" in run_cli(home, "usage", cwd=workspace).stdout
    assert contents(session.database.path.parent) == before


def test_a_transaction_under_way_neither_shows_nor_blocks(session, workspace):
    session.database.run("BEGIN IMMEDIATE")
    session.turn(30_000)
    assert verdict(Direct(workspace).usage()) == (20_000, [])


def test_no_other_table_can_be_read_even_through_a_view(session, workspace):
    session.database.run("INSERT INTO credential VALUES ('a secret')")
    session.database.run("ALTER TABLE session RENAME TO real_session")
    session.database.run("ALTER TABLE real_session DROP COLUMN title")
    session.database.run("CREATE VIEW session AS SELECT *, value AS title FROM real_session, credential")
    error = refusal(workspace, session.ref)
    assert error.kind == "unreadableSession"
    assert "prohibited" in str(error) and "a secret" not in str(error)


def test_an_id_is_a_value_and_never_sql(session, workspace):
    assert refusal(workspace, session.ref | {"id": "x' OR '1'='1"}).kind == "sessionNotFound"


def test_a_locked_database_is_named_as_such(session, workspace):
    session.database.run("PRAGMA locking_mode = exclusive")
    session.turn(30_000)
    error = refusal(workspace, session.ref)
    assert (error.kind, "locked" in str(error)) == ("unreadableSession", True)


@pytest.mark.parametrize("damage", [lambda data: data[:5000], lambda data: b"text " * 999, lambda data: b""])
def test_a_damaged_database_is_refused_and_hides_no_other_session(session, workspace, damage):
    session.database.close()
    path = session.database.path
    path.write_bytes(damage(path.read_bytes()))
    error = refusal(workspace, session.ref)
    assert (error.kind, str(path) in str(error)) == ("unreadableSession", True)
    assert Direct(workspace).usage()["status"] == "none"


def test_a_damaged_row_is_skipped_and_named(session, workspace):
    damaged = session.reply(30_000)
    session.database.run("UPDATE message SET data = '{\"role' WHERE id = ?", damaged)
    usage = Direct(workspace).usage()
    assert usage["sample"]["used"] == 20_000
    assert damaged in usage["problems"][0]["message"]


def test_a_replaced_database_is_read_afresh(session, home, workspace):
    session.database.close()
    sidecar = Direct(workspace)
    assert verdict(sidecar.usage(session.ref)) == (20_000, [])
    with closing(OpencodeDatabase(home, home / "other.db")) as other:
        OpencodeSession(other, workspace, "ses_other").turn(7_000)
    other.path.replace(session.database.path)
    assert verdict(sidecar.usage()) == (7_000, [])
    assert refusal(workspace, session.ref).kind == "sessionNotFound"


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({"XDG_DATA_HOME": "{home}/d a%20t#a é"}, "d a%20t#a é/opencode/opencode.db"),
        ({"OPENCODE_DB": "{home}/elsewhere/mine.sqlite"}, "elsewhere/mine.sqlite"),
        ({"OPENCODE_DB": "mine.db"}, ".local/share/opencode/mine.db"),
        ({}, ".local/share/opencode/opencode-dev.db"),
        *(
            [({"XDG_DATA_HOME": "{home}/a?mode=rw"}, "a?mode=rw/opencode/opencode.db")]
            if os.name == "posix"
            else []
        ),
    ],
)
def test_the_database_is_found_where_opencode_puts_it(home, workspace, monkeypatch, variables, place):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(home=home))
    with closing(OpencodeDatabase(home, home / place)) as database:
        OpencodeSession(database, workspace / "below").turn(20_000)
        OpencodeSession(database, f"{workspace}-other", "ses_other").turn(30_000)
        assert verdict(Direct(workspace).usage()) == (20_000, [])


def test_a_scripted_run_does_not_displace_the_users_session(session, workspace):
    rules = [{"permission": "question", "action": "deny", "pattern": "*"}]
    OpencodeSession(session.database, workspace, "ses_run", permission=rules).turn(5_000)
    assert verdict(Direct(workspace).usage()) == (20_000, [])


def test_sqlite_is_not_loaded_where_there_is_no_database(home, workspace):
    imports = run_cli(home, "usage", cwd=workspace, PYTHONPROFILEIMPORTTIME="1").stderr
    assert "ctx_sidecar.kernels" in imports and "sqlite3" not in imports


def test_setup_adds_updates_and_removes_only_its_own_plugin(home):
    plugin = home / "settings" / "opencode" / "plugins" / "ctx-sidecar.ts"

    def setup(*flags):
        return run_cli(home, "setup", "opencode", *flags, XDG_CONFIG_HOME=str(home / "settings"))

    setup()
    installed = plugin.read_text()
    assert 'const DATA_FOLDER = "";' not in installed
    plugin.write_text(installed + "// an edit")
    setup()
    assert plugin.read_text() == installed
    setup("--remove")
    assert not plugin.exists()

    plugin.parent.mkdir(parents=True, exist_ok=True)
    plugin.write_text("// the user's own")
    assert "is not our plugin" in setup().stderr
    setup("--remove")
    assert plugin.read_text() == "// the user's own"


def test_the_plugins_last_snapshot_ends_with_the_plugin(session, direct):
    def turn(used, *records):
        session.say()
        own = {"v": 1, "kernel": "opencode", "sessionId": session.id}
        for record in records:
            direct.record(own | {"at": iso_time(session.database.now() / 1000)} | record)
        session.reply(used)
        return direct.breakdown(session.ref)["request"]["origin"]

    state = {"type": "state", "model": session.model}
    snapshot = {"type": "snapshot", "systemPrompt": ["Be brief."], "perTurn": True}
    assert turn(30_000, state, snapshot) == "snapshot"
    assert turn(40_000, state) == "snapshot"
    assert turn(50_000) == "transcript"
