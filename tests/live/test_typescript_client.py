"""The TypeScript client, packed and installed far from the checkout, with the real server and oh-my-pi."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.live.child import JsonChild
from tests.live.pi_family import agent as kernel
from tests.live.stub_model import StubModel
from tests.support.client import PATIENCE, clean_environment
from tests.support.tools import REPOSITORY

pytestmark = pytest.mark.live

CLIENTS = REPOSITORY / "editor_clients"
# It prints what happens, and makes each call that it is told to.
PUPPET = """
const { SidecarClient, kindOf } = require("ctx-sidecar-client");
const print = (message) => console.log(JSON.stringify(message));
const client = new SidecarClient({ locale: "zh-CN" });
client.onState(() => print({ state: client.state }));
client.watch({}, (usage) => print({ shown: usage?.display.text ?? null }));
void client.start();
require("node:readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const [name, params] = JSON.parse(line);
  const answer = await client[name](params)
    .then((result) => ({ result }), (error) => ({ error: kindOf(error) ?? error.message }));
  print({ name, ...answer });
});
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """There is no network, so the one dependency is packed too."""
    folder = tmp_path_factory.mktemp("host")
    environment = clean_environment(folder / "home", npm_config_offline="true")

    def npm(*words, cwd):
        subprocess.run(["npm", *words], cwd=cwd, env=environment, check=True, timeout=PATIENCE)

    npm("pack", "--workspace", "typescript", "--pack-destination", folder, cwd=CLIENTS)
    npm("pack", "--ignore-scripts", CLIENTS / "node_modules" / "vscode-jsonrpc", cwd=folder)
    (folder / "package.json").write_text("{}")
    npm("install", "--no-audit", *folder.glob("*.tgz"), cwd=folder)
    return folder


@pytest.fixture
def programs(home):
    """Where pipx would put the server, which is not on PATH."""
    (folder := home / ".local" / "bin").mkdir(parents=True)
    return folder


def install_server(programs):
    (programs / "ctx-sidecar").symlink_to(Path(sys.executable).with_name("ctx-sidecar"))


def environment_without_us(home, **more):
    folders = [
        each for each in os.environ["PATH"].split(os.pathsep) if not Path(each, "ctx-sidecar").exists()
    ]
    return clean_environment(home, PATH=os.pathsep.join(folders), **more)


def test_the_manuals_host_compiles_and_runs(project, programs, home, workspace):
    page = (REPOSITORY / "docs" / "hosts.md").read_text(encoding="utf-8")
    (project / "host.mts").write_text(re.search(r"```ts\n(.*?)```", page, re.DOTALL)[1])
    types = ["--types", "node", "--typeRoots", CLIENTS / "node_modules" / "@types"]
    compiler = [
        CLIENTS / "node_modules" / ".bin" / "tsc",
        "--strict",
        "--module",
        "nodenext",
        *types,
        "host.mts",
    ]
    subprocess.run(compiler, cwd=project, check=True)

    install_server(programs)
    with StubModel() as stub:
        kernel.configure("omp", home, workspace, stub)
        omp = [*kernel.command("omp"), "--mode", "rpc", "--model", "stub-chat/alpha"]
        ran = subprocess.run(
            ["node", project / "host.mjs", *omp],
            cwd=workspace,
            env=environment_without_us(home, **kernel.OFFLINE),
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE,
        )
    assert (ran.returncode, ran.stderr, len(stub.turns)) == (0, "", 1)
    assert "status item: oh-my-pi 10.1k/" in ran.stdout and "(assumed)" not in ran.stdout
    sizes = dict(re.findall(r"^(\w+): (\w+)$", ran.stdout, re.MULTILINE))
    assert len(sizes) == 5 and all(int(sizes[name]) > 0 for name in ("systemPrompt", "tools", "conversation"))


def test_a_watch_outlasts_a_missing_a_killed_and_a_paused_server(project, programs, home, workspace, pi):
    def until(**wanted):
        """What came before it is forgotten, so the order counts."""
        while not wanted.items() <= (message := host.wait_for(lambda _: True)).items():
            pass
        return message

    def server():
        [child] = psutil.Process(host.process.pid).children()
        return child

    pi.turn(1_000)
    (project / "puppet.cjs").write_text(PUPPET)
    command, environment = ["node", project / "puppet.cjs"], environment_without_us(home)
    with JsonChild(command, env=environment, cwd=workspace, log=home / "host.log") as host:
        until(state="missing")
        host.send(["usage"])
        until(error="The ctx-sidecar server was not found.")
        install_server(programs)
        until(shown="pi 1k/128k (假定) 1%")

        host.send(["configure", {"locale": "en"}])
        until(shown="pi 1k/128k (assumed) 1%")
        server().kill()
        until(state="restarting")
        until(shown=None)
        host.send(["breakdown", {"request": {"id": "none"}}])
        pi.turn(2_000)
        until(error="requestNotFound")
        pi.turn(3_000)
        until(shown="pi 3k/128k (assumed) 2%")

        server().send_signal(signal.SIGSTOP)
        until(shown=None)
        last = server()
        host.send(["stop"])
        until(name="stop")
        assert not last.is_running() and host.finish() == 0
    assert (home / "host.log").read_text() == ""
