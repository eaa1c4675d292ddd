"""Whether a capture hook that is set up does its work."""

from ctx_sidecar.core.branch.live_branch import Branch
from ctx_sidecar.files.stamps import last_modified, stamp
from ctx_sidecar.kernels.base import Installer
from ctx_sidecar.kernels.script_installer import ScriptInstaller
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sidecar import Sidecar


def is_outdated(sidecar: Sidecar, installer: Installer) -> bool:
    return bool(installer.plan_install(sidecar.environment, sidecar.folder.path))


def is_silent(sidecar: Sidecar, installer: Installer, ref: SessionRef) -> bool:
    """Whether the session's last finished turn began after setup, and yet left no record.

    A script inside the kernel records every turn, and an update of the kernel can break it at any time.
    A hook of another kind records only news, so any record of the session speaks for it.
    """
    # The files that removal would change are those that setup wrote.
    written = (
        stamp(change.path) for change in installer.plan_removal(sidecar.environment, sidecar.folder.path)
    )
    set_up_at = last_modified(written) or None
    with sidecar.library.open(ref) as session:
        began_at = _last_finished_turn(session.branch)
        latest = [session.records.states.latest(), session.records.turns.latest()]
    if set_up_at is None or began_at is None or began_at < set_up_at:
        return False
    due_since = began_at if isinstance(installer, ScriptInstaller) else 0.0
    return all(record is None or record.at < due_since for record in latest)


def _last_finished_turn(branch: Branch) -> float | None:
    """The time of its prompt. A hook need not run in a turn that failed or was interrupted."""
    is_finished = False
    for entry in branch.entries():
        if entry.reply and entry.reply.outcome == "complete":
            is_finished = True
        elif entry.kind == "prompt" and is_finished:
            return entry.at
    return None
