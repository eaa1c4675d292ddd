"""`ctx-sidecar watch`, as a real process on a pipe. tests/live/test_watch.py has it in a terminal."""

import json
import os
import queue
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from ctx_sidecar.sessions.active_session import ACTIVE_SECONDS
from tests.support.ageing import backdate
from tests.support.builders import BUILDERS
from tests.support.claude_session import ClaudeSession
from tests.support.client import COMMAND, PATIENCE, clean_environment, run_cli
from tests.support.codex_session import CodexSession
from tests.support.pi_session import PiSession
from tests.support.processes import has_ended

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and `poll`")


def start(home, cwd, *options, **variables):
    return subprocess.Popen(
        [*COMMAND, "watch", *options],
        env=clean_environment(home, **variables),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


class Watch:
    """Its output, an item at a time: a parsed line with --json, and else a frame's text."""

    def __init__(self, process):
        self.process, self.seen, self._items = process, [], queue.Queue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def close(self):
        self.process.kill()
        self.process.wait(PATIENCE)
        # On Windows, a child whose creation was cut short stays suspended, and holds the pipes open.
        for process in psutil.process_iter(["ppid"]):
            if process.info["ppid"] == self.process.pid:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._reader.join(PATIENCE)
        assert self.process.communicate(timeout=PATIENCE)[1] == b""

    def until(self, holds):
        while True:
            try:
                self.seen.append(self._items.get(timeout=PATIENCE))
            except queue.Empty:
                pytest.fail(f"it never came; the last was {self.seen[-1:]}")
            if holds(self.seen[-1]):
                return self.seen[-1]

    def lists(self, *expected):
        """Waits for just these sessions, each as its id and its sample."""
        return self.until(lambda line: [(each["id"], used(each)) for each in line["sessions"]] == [*expected])

    def _read(self):
        frame = ""
        for line in self.process.stdout:
            if "--json" in self.process.args:
                self._items.put(json.loads(line.decode("ascii")))
                continue
            frame += line.decode().replace("\r\n", "\n")
            if frame.endswith("\n\n\n"):
                self._items.put(frame)
                frame = ""


def used(answer):
    return answer["sample"] and answer["sample"]["used"]


@pytest.fixture
def watch(home, workspace):
    with ExitStack() as stack:

        def watch(*options, **variables):
            started = Watch(start(home, workspace, *options, **variables))
            stack.callback(started.close)
            return started

        yield watch


@pytest.mark.parametrize("builder", BUILDERS)
def test_a_session_of_any_kernel_is_noticed_and_followed(watch, home, workspace, builder):
    lines = watch("--json")
    first = lines.lists()
    assert (first["display"]["text"], first["identity"]) == ("no active session", None)
    session = builder(home, workspace)
    try:
        session.turn(1000)
        lines.lists((session.id, 1000))
        session.turn(2000)
        line = lines.until(lambda line: used(line) == 2000 and line["status"] == "current")
        assert (line["identity"]["kernel"], used(line["sessions"][0])) == (session.kernel, 2000)
        session.compact("So far, so good.")
        line = lines.until(lambda line: "compaction" in line["staleReasons"])
        assert (line["status"], line["sessions"][0]["status"]) == ("stale", "stale")
    finally:
        session.close()


def test_a_line_is_the_usage_and_the_sessions_of_the_other_commands(watch, home, workspace, pi):
    pi.add("session_info", name="Tides")
    pi.turn(64_000)
    line = watch("--json").lists(("s1", 64_000))
    usage = json.loads(run_cli(home, "usage", "--json", cwd=workspace).stdout)
    (listed,) = json.loads(run_cli(home, "sessions", "--json", cwd=workspace).stdout)["sessions"]
    assert line.pop("sessions") == [listed | {"activity": "idle"}]
    assert line | {"revision": 0, "next": usage["next"]} == usage


def test_bookkeeping_and_other_folders_print_nothing(watch, home, pi):
    pi.turn(1000)
    lines = watch("--json")
    lines.lists(("s1", 1000))
    elsewhere = PiSession(home, home / "elsewhere", "s2")
    elsewhere.turn(5000)
    pi.clock.touch_later(pi.path)
    pi.set_model("gpt-4.1")
    lines.until(lambda line: line["status"] == "stale")
    assert len(lines.seen) == 2


def test_all_shows_every_folder_and_follows_the_last_prompt_without_reordering(watch, home, pi):
    pi.turn(1000)
    lines = watch("--json", "--all")
    lines.lists(("s1", 1000))
    other = PiSession(home, home / "elsewhere", "a2")
    other.turn(5000)
    assert lines.lists(("s1", 1000), ("a2", 5000))["identity"]["sessionId"] == "a2"
    pi.say()
    other.reply(6000)
    line = lines.until(lambda line: used(line) == 1000 and used(line["sessions"][1]) == 6000)
    assert [each["activity"] for each in line["sessions"]] == ["working", "idle"]


def test_subagents_come_and_go_while_their_session_writes_nothing(watch, home, workspace):
    main = ClaudeSession(home, workspace, "main")
    main.say()
    main.reply(1000, calls=[("c1", "Task", {})])
    lines = watch("--json")
    lines.lists(("main", 1000))
    subagent = main.subagent("a1")
    subagent.say("Look round")
    subagent.reply(300, calls=[("c2", "Read", {})])
    line = lines.lists(("main", 1000), ("a1", 300))
    assert (line["sessions"][1]["parentId"], line["sessions"][1]["depth"], used(line)) == ("main", 1, 1000)
    subagent.result("c2")
    subagent.reply(400)
    lines.lists(("main", 1000))
    subagent.say("Look again")
    lines.lists(("main", 1000), ("a1", 400))


def test_a_silent_session_stays_for_its_subagent(watch, home, workspace):
    main = CodexSession(home, workspace)
    main.turn(1000)
    subagent = main.subagent()
    subagent.say()
    subagent.reply(300, calls=[("c1", "shell", {})])
    main = ClaudeSession(home, workspace, "main")
    main.say()
    main.reply(2000, calls=[("c1", "Task", {})])
    main.subagent("a1").say("Look round")
    backdate(main.path, 2 * ACTIVE_SECONDS)
    listed = watch("--json").until(lambda line: line["sessions"])["sessions"]
    assert [(each["kernel"], each["depth"], each["active"]) for each in listed] == [
        ("codex", 0, True),
        ("codex", 1, True),
        ("claude-code", 0, False),
        ("claude-code", 1, True),
    ]


def test_a_session_goes_when_it_exits_falls_silent_or_is_deleted(watch, home, workspace):
    exits = ClaudeSession(home, workspace, "exits")
    exits.turn(1000)
    exits.subagent("cut-off").say("Look round")
    silent, deleted = PiSession(home, workspace, "silent"), PiSession(home, workspace, "deleted")
    silent.turn(2000)
    deleted.turn(3000)
    lines = watch("--json")
    lines.lists(("exits", 1000), ("cut-off", None), ("silent", 2000), ("deleted", 3000))
    exits.clock.tick()
    exits.write("cost-state")
    lines.lists(("silent", 2000), ("deleted", 3000))
    deleted.path.unlink()
    assert used(lines.lists(("silent", 2000))) == 2000
    backdate(silent.path, ACTIVE_SECONDS - 2)
    assert lines.lists()["sample"] is None
    silent.turn(4000)
    lines.lists(("silent", 4000))


def test_a_title_made_from_a_prompt_is_printed_only_when_asked_for(watch, pi):
    pi.turn(1000, "Rename the secret project")
    assert "secret" not in json.dumps(watch("--json").lists(("s1", 1000)))
    asked = watch("--json", "--prompt-titles")
    assert asked.lists(("s1", 1000))["sessions"][0]["title"] == "Rename the secret project"
    pi.add("session_info", name="\x1b[2J 项目")
    asked.until(lambda line: line["sessions"][0]["title"] == "\ufffd[2J 项目")


def test_a_change_of_the_settings_arrives(watch, home, pi):
    pi.turn(64_000)
    lines = watch("--json")
    assert lines.lists(("s1", 64_000))["display"]["level"] == "ok"
    (home / "sidecar" / "settings.toml").write_text("warningPercent = 40")
    assert (
        lines.until(lambda line: line["display"]["level"] == "warning")["sessions"][0]["level"] == "warning"
    )


def test_what_fills_it_is_never_that_of_an_earlier_request_unless_it_says_so(watch, pi):
    def use(tool, total):
        pi.say()
        pi.reply(total - 1000, calls=[(tool, tool, {})])
        pi.result(tool, tool, "word " * 9000)
        pi.reply(total)

    use("survey", 10_000)
    frames = watch()
    assert "Counting what fills it" in frames.until(lambda frame: "10k/128k" in frame)
    assert "What fills it\n" in frames.until(lambda frame: "results of survey" in frame)
    use("dredge", 20_000)
    recounting = frames.until(lambda frame: "20k/128k" in frame)
    assert ("Recounting" in recounting, "What fills it" in recounting) == (True, False)
    frames.until(lambda frame: "What fills it\n" in frame and "results of dredge" in frame)
    pi.compact(None, "summary " * 500)
    assert "results of" not in frames.until(lambda frame: "compact" in frame)
    assert "results of" not in frames.until(lambda frame: "What would fill the next request" in frame)
    assert not any("\x1b" in frame for frame in frames.seen)


def test_a_console_that_knows_only_ascii_gets_a_bar_too(watch, pi):
    pi.turn(64_000)
    frame = watch(PYTHONIOENCODING="ascii", COLUMNS="42").until(lambda frame: "64k" in frame)
    assert ("#" * 19 + "-" * 20 in frame, "?" in frame) == (True, False)


def test_it_ends_quietly_when_its_reader_has_gone(home, workspace, pi):
    pi.turn(1000)
    with start(home, workspace, "--json") as process:
        process.stdout.readline()
        process.stdout.close()
        if not psutil.LINUX:  # only there is it told before it writes again
            pi.turn(2000)
        assert (process.wait(PATIENCE), process.stderr.read()) == (0, b"")


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_it_and_its_counting_process_without_a_word(watch, pi, name):
    pi.turn(1000)
    frames, number = watch(), getattr(signal, name)
    frames.until(lambda frame: "What fills it" in frame)
    (child,) = psutil.Process(frames.process.pid).children()
    assert os.getpgid(child.pid) != frames.process.pid
    os.killpg(frames.process.pid, number)  # as a terminal sends it
    assert (frames.process.wait(PATIENCE), frames.process.stderr.read()) == (128 + number, b"")
    deadline = time.monotonic() + PATIENCE
    while not has_ended(child):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_folder_that_is_none_is_refused(home):
    done = run_cli(home, "watch", "nowhere")
    assert (done.returncode, done.stderr) == (2, "ctx-sidecar: nowhere is not a folder\n")


def test_sessions_lists_one_kernel_and_pages_within_it(home, workspace, pi, omp):
    pi.turn(1000)
    omp.turn(2000)
    page = json.loads(
        run_cli(home, "sessions", "--kernel", "pi", "--limit", 1, "--json", cwd=workspace).stdout
    )
    assert ([each["id"] for each in page["sessions"]], "cursor" in page) == (["s1"], False)
    assert "claude-code, codex" in run_cli(home, "sessions", "--all", "--kernel", "claude").stdout
