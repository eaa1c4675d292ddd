"""`ctx-sidecar doctor`."""

import argparse
import os
import platform
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ctx_sidecar._version import __version__
from ctx_sidecar.cli.arguments import open_sidecar
from ctx_sidecar.core.branch.live_branch import Branch
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import as_dict, as_name
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.files.folders import children
from ctx_sidecar.files.reading import read_json
from ctx_sidecar.files.stamps import last_modified, stamp
from ctx_sidecar.kernels import all_kernels
from ctx_sidecar.kernels.base import Installer, Kernel
from ctx_sidecar.kernels.script_installer import ScriptInstaller
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sessions.open_session import Reading
from ctx_sidecar.sidecar import Sidecar

_NO_SESSION = "No session for this folder in "


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default=".", metavar="FOLDER", help="the workspace (default: here)"
    )


def run(arguments: argparse.Namespace) -> int:
    if not os.path.isdir(arguments.folder):
        raise SidecarError("invalidParams", f"{arguments.folder} is not a folder")
    sidecar = open_sidecar(arguments.folder)
    steps: list[str] = []
    _print_section(
        f"ctx-sidecar {__version__}, Python {platform.python_version()}", _about_us(sidecar, steps)
    )
    absent = []
    for kernel in all_kernels():
        lines = list(_about_kernel(sidecar, kernel, steps))
        if len(lines) == 1 and lines[0].startswith(_NO_SESSION):
            absent.append(f"{kernel.title:<12} {lines[0].removeprefix(_NO_SESSION)}")
        else:
            _print_section(kernel.title, lines)
    if absent:
        _print_section(_NO_SESSION.strip(), absent)
    if sidecar.library.choose(SessionRef(), sidecar.workspace).session is None:
        steps.append("Start an agent in this folder, or try `ctx-sidecar demo`.")
    _print_section("Next", steps or ["Nothing to do."])
    return 0


def _print_section(title: str, lines: Iterable[str]) -> None:
    print(title, *(f"  {one_line(line, 1000)}" for line in lines), "", sep="\n")


def _about_us(sidecar: Sidecar, steps: list[str]) -> Iterator[str]:
    folder, settings = sidecar.folder, sidecar.settings_file
    stored = sum(
        entry.stat().st_size for place in (folder.journal, folder.samples) for entry in children(place)
    )
    yield f"Workspace  {sidecar.workspace}"
    yield f"Data       {folder.path} ({stored / 1e6:.1f} MB)"
    yield f"Settings   {settings.path}{'' if settings.path.exists() else ' (not present; defaults apply)'}"
    nearest = next(path for path in (folder.path, *folder.path.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        steps.append(f"Make {nearest} a writable folder, or set CTX_SIDECAR_HOME: nothing can be recorded.")
    steps += [f"Mend the settings: {problem.message}" for problem in settings.current()[1]]
    if find_spec("ctok") is None:
        yield "Counting   Claude models are estimated: their tokenizer needs Python 3.12 or newer"
    if sidecar.settings.tokenizers and find_spec("tokenizers") is None:
        steps.append(
            f"Install the `tokenizers` extra for {sys.executable}: the settings name a tokenizer.json."
        )


def _about_kernel(sidecar: Sidecar, kernel: Kernel, steps: list[str]) -> Iterator[str]:
    try:
        observation = sidecar.observe(SessionRef(kernel.name))
    except SidecarError as error:
        yield f"Problem    {error}"
        return
    reading, installer = observation.reading, kernel.installer()
    if reading is None:
        yield _NO_SESSION + _searched(sidecar, kernel)
    else:
        yield f"Session    {reading.info.path or reading.info.id}"
        yield f"Shows      {sidecar.usage_of(observation, None).display.text}"
        yield from (f"Problem    {problem.message}" for problem in reading.problems)
    version = (reading.info.version if reading else None) or _installed_version(kernel)
    if version or reading:
        yield f"Version    {version or 'unknown'}; the newest tested is {kernel.newest_tested}"
    if installer and installer.is_installed(sidecar.environment):
        yield f"Capture    {_about_hook(sidecar, kernel, installer, reading, steps)}"
    elif installer and reading:
        yield "Capture    not set up"
        steps.append(f"Run `ctx-sidecar setup {kernel.name}`. It adds {installer.adds}.")


def _about_hook(
    sidecar: Sidecar, kernel: Kernel, installer: Installer, reading: Reading | None, steps: list[str]
) -> str:
    try:
        outdated = installer.plan_install(sidecar.environment, sidecar.folder.path)
        silent = reading is not None and _is_silent(sidecar, installer, reading.info.ref)
    except SidecarError as error:
        return f"set up, but it cannot be checked: {error}"
    if outdated:
        steps.append(f"Run `ctx-sidecar setup {kernel.name}` to update its hook, and restart {kernel.title}.")
        return "outdated, and it recorded nothing of the last turn" if silent else "outdated"
    if silent:
        steps.append(
            f"Restart {kernel.title}. If a turn still leaves no record, the hook does not load or cannot "
            f"write: see that hooks are not switched off, and that it can write to {sidecar.folder.path}."
        )
        return "set up, but it recorded nothing of the last turn"
    return f"set up, for {installer.adds}"


def _installed_version(kernel: Kernel) -> str | None:
    """From the npm package that its command belongs to. We never run a kernel, even to ask."""
    command = shutil.which(kernel.name.partition("-")[0])
    for folder in Path(command).resolve().parents[:4] if command else ():
        with suppress(SidecarError, ValueError):
            package = as_dict(read_json(folder / "package.json"))
            if "bin" in package:
                return as_name(package.get("version"))
    return None


def _searched(sidecar: Sidecar, kernel: Kernel) -> str:
    """The outermost folders: those that exist, or else where the kernel would make one."""
    folders = kernel.folders(sidecar.environment, sidecar.workspace)
    outermost = [f for f in dict.fromkeys(folders) if not any(o in f.parents for o in folders)]
    return ", ".join(map(str, [folder for folder in outermost if folder.is_dir()] or outermost[:1]))


def _is_silent(sidecar: Sidecar, installer: Installer, ref: SessionRef) -> bool:
    """Whether the session's last finished turn began after setup, and yet left no record.

    A script inside the kernel records every turn, and an update of the kernel can break it at any time.
    A hook of another kind records only news, so any record of the session speaks for it.
    """
    # The files that removal would change are those that setup wrote.
    written = (
        stamp(change.path) for change in installer.plan_removal(sidecar.environment, sidecar.folder.path)
    )
    set_up_at = last_modified(written)
    with sidecar.library.open(ref) as session:
        began_at = _last_finished_turn(session.branch)
        latest = [session.records.states.latest(), session.records.turns.latest()]
    if not set_up_at or began_at is None or began_at < set_up_at:
        return False
    due_since = began_at if isinstance(installer, ScriptInstaller) else 0.0
    return all(record is None or record.at < due_since for record in latest)


def _last_finished_turn(branch: Branch) -> float | None:
    """When its prompt was typed. A hook need not run in a turn that failed or was interrupted."""
    is_finished = False
    for entry in branch.entries():
        if entry.reply and entry.reply.outcome == "complete":
            is_finished = True
        elif entry.kind == "prompt" and is_finished:
            return entry.at
    return None
