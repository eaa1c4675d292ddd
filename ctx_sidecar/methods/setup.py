"""`context/setup`: installing a kernel's capture hook, and taking it out again."""

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.files.reading import reason
from ctx_sidecar.files.writing import replace_file, replace_if_unchanged
from ctx_sidecar.kernels import NAMES, kernel_named
from ctx_sidecar.kernels.base import FileChange, Installer, SharedFileChange
from ctx_sidecar.protocol.setup import SetupChange, SetupParams, SetupResult
from ctx_sidecar.sidecar import Sidecar

_ATTEMPTS = 5


def answer(sidecar: Sidecar, params: SetupParams) -> SetupResult:
    return SetupResult(
        [SetupChange(str(change.path), change.summary) for change in run_setup(sidecar, params)]
    )


def run_setup(sidecar: Sidecar, params: SetupParams) -> list[FileChange]:
    """The changes that were made, or in a dry run would be. An edit meanwhile makes it plan again."""
    installer = _installer(params.kernel)
    plan = installer.plan_removal if params.remove else installer.plan_install
    for _ in range(_ATTEMPTS):
        changes = plan(sidecar.environment, sidecar.folder.path)
        if params.dry_run or all(_apply(sidecar, change) for change in changes):
            return changes
    raise SidecarError(
        "setupRefused", f"{changes[0].path} was left as it is: another program keeps changing it"
    )


def kernels_with_setup() -> list[str]:
    return [name for name in NAMES if (kernel := kernel_named(name)) and kernel.installer()]


def _installer(name: str) -> Installer:
    kernel = kernel_named(name)
    if kernel is None:
        raise SidecarError("invalidParams", f"Expected one of {', '.join(NAMES)} - at `$.kernel`")
    installer = kernel.installer()
    if installer is None:
        raise SidecarError(
            "setupRefused", f"There is nothing to set up for {kernel.title}: its own files are read"
        )
    return installer


def _apply(sidecar: Sidecar, change: FileChange) -> bool:
    """False if the file is no longer the one that the change was planned on."""
    try:
        if change.content is not None:
            sidecar.folder.make_private()
        if isinstance(change, SharedFileChange):
            return replace_if_unchanged(change.path, change.found, change.content)
        if change.content is None:
            change.path.unlink(missing_ok=True)
        else:
            replace_file(change.path, change.content)
    except OSError as error:
        raise SidecarError("setupRefused", f"Cannot change {change.path}: {reason(error)}") from None
    return True
