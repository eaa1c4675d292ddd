"""`ctx-sidecar demo`."""

import argparse
import shlex
import tempfile
from pathlib import Path

from ctx_sidecar.analysis.diff import compaction_sentence
from ctx_sidecar.cli.demo.client import Client, connect, variables_for
from ctx_sidecar.cli.demo.story import Story
from ctx_sidecar.cli.report import show_findings, show_lead, show_sums
from ctx_sidecar.cli.screen import Screen, styled
from ctx_sidecar.cli.timeline import show_cache_breaks, show_overview
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.files.data_folder import HOME_VARIABLE
from ctx_sidecar.files.reading import reason
from ctx_sidecar.protocol.diff import Diff
from ctx_sidecar.protocol.report import Report
from ctx_sidecar.protocol.timeline import Timeline
from ctx_sidecar.protocol.usage import Level, Usage
from ctx_sidecar.sidecar import Sidecar

_LEVELS: dict[Level, str] = {"ok": "green", "warning": "bold yellow", "critical": "bold red"}
_CAPTION_WIDTH = 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--write",
        type=Path,
        metavar="FOLDER",
        help="do not play it: leave the session in FOLDER, laid out as a home",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.write:
        _write(arguments.write.resolve())
        return 0
    screen = Screen()
    screen.say("A sample agent session, played through the real server in a temporary folder.", depth=0)
    screen.say("No model is asked, so the provider's totals are made up. The rest is computed.", depth=0)
    with tempfile.TemporaryDirectory(prefix="ctx-sidecar-demo-", ignore_cleanup_errors=True) as folder:
        home = Path(folder).resolve()
        story = Story(home)
        story.workspace.mkdir()
        with connect(home, story.workspace) as client:
            _play(screen, client, story)
            _explain(screen, client)
    screen.heading("Next")
    screen.say("In a folder where an agent has worked, run `ctx-sidecar report`.")
    return 0


def _play(screen: Screen, client: Client, story: Story) -> None:
    client.ask("context/record", {"records": [story.window_record()]}, dict)
    client.ask("context/subscribe", {}, dict)
    screen.heading("What an editor's status line shows, pushed as the transcript grows")

    def has_caught_up(usage: Usage) -> bool:
        awaits_estimate = usage.status == "stale" and usage.next is None
        return usage.identity is not None and usage.identity.leaf_id == story.leaf and not awaits_estimate

    for caption in story.scenes():
        display = client.pushed(has_caught_up).display
        shown = display.text if display.level == "ok" else f"{display.text}  [{display.level}]"
        screen.say(styled(caption.ljust(_CAPTION_WIDTH)) + styled(shown, _LEVELS[display.level]))


def _explain(screen: Screen, client: Client) -> None:
    line = client.ask("context/timeline", {}, Timeline)
    peak = max(line.requests, key=lambda request: request.input or 0)
    asked = {"request": {"id": peak.id}, "by": "category", "findings": True, "includeText": True}
    report = client.ask("context/breakdown", asked, Report)
    show_lead(screen, report, f"What filled it at its fullest, in request {peak.number}")
    show_sums(screen, report, "category")
    show_findings(screen, report, everything=False)
    show_overview(screen, line)
    show_cache_breaks(screen, line, None)
    compacted = next(request for request in line.requests if "compaction" in request.marks)
    if dropped := client.ask("context/diff", {"request": {"id": compacted.id}}, Diff).compaction:
        screen.say(compaction_sentence(dropped))


def _write(home: Path) -> None:
    story, variables = Story(home), variables_for(home)
    if story.path.exists():
        raise SidecarError("invalidParams", f"{home} already holds the demo session")
    record = story.window_record()
    try:
        list(story.scenes())  # which writes them
    except OSError as error:
        raise SidecarError("storeFailed", f"Cannot write to {home}: {reason(error)}") from None
    Sidecar(variables=variables).record([record])
    prefix = " ".join(f"{name}={shlex.quote(variables[name])}" for name in ("HOME", HOME_VARIABLE))
    print("The demo session is written; its totals are made up. To look at it:")
    print(f"  cd {shlex.quote(str(story.workspace))}\n  {prefix} ctx-sidecar report")
