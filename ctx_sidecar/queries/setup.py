"""Installing a kernel's capture hook, and taking it out again."""

from ctx_sidecar.core.answers import Wire
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.files.jsonl import reason
from ctx_sidecar.files.writing import replace_file
from ctx_sidecar.kernels import NAMES, kernel_named
from ctx_sidecar.kernels.base import FileChange
from ctx_sidecar.queries.sidecar import Sidecar


class SetupParams(Wire, frozen=True):
    kernel: str
    dry_run: bool = False
    remove: bool = False


class SetupChange(Wire, frozen=True):
    path: str
    summary: str


class SetupResult(Wire, frozen=True):
    changes: list[SetupChange]


def setup(sidecar: Sidecar, params: SetupParams) -> SetupResult:
    kernel = kernel_named(params.kernel)
    if kernel is None:
        raise SidecarError("invalidParams", f"Expected one of {', '.join(NAMES)} - at `$.kernel`")
    installer = kernel.installer()
    if installer is None:
        raise SidecarError(
            "setupRefused", f"There is nothing to set up for {kernel.title}: its own files are read"
        )
    plan = installer.plan_removal if params.remove else installer.plan_install
    changes = plan(sidecar.environment, sidecar.folder.path)
    for change in () if params.dry_run else changes:
        _apply(sidecar, change)
    return SetupResult([SetupChange(str(change.path), change.summary) for change in changes])


def _apply(sidecar: Sidecar, change: FileChange) -> None:
    try:
        if change.content is None:
            change.path.unlink(missing_ok=True)
        else:
            sidecar.folder.make_private()
            replace_file(change.path, change.content)
    except OSError as error:
        raise SidecarError("setupRefused", f"Cannot change {change.path}: {reason(error)}") from None
