"""`context/overview`."""

import time

from ctx_sidecar.analysis.overview.period import period_start
from ctx_sidecar.analysis.overview.sums import OverviewSums
from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.remedies import ANY_AGENT, Remedies
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.kernels import kernel_named
from ctx_sidecar.protocol.base import Problem
from ctx_sidecar.protocol.overview import Overview, OverviewParams
from ctx_sidecar.sessions.listing import sessions_since
from ctx_sidecar.view.machine_view import MachineView

# Only damage of a kind that no reader foresaw raises the others. It too must cost only its own session.
_UNREADABLE = (SidecarError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError)


def answer(view: MachineView, params: OverviewParams) -> Overview:
    since = period_start(params.since, time.time()) if params.since is not None else 0.0
    folder = view.folder(params.cwd)
    sessions, problems = sessions_since(view.discovery, folder, since, view.job.checkpoint)
    sums, digests = OverviewSums(since), view.digests()
    for done, (info, lead) in enumerate(sessions.items()):
        view.report_progress(done, len(sessions))
        try:
            digest = digests.whole(info)
        except _UNREADABLE as error:
            problems.append(
                Problem(
                    "unreadableSession",
                    tr("{session} is left out: {error}", session=_name_of(info), error=error),
                )
            )
            continue
        if digest.damage:
            problems.append(
                Problem(
                    "damagedLine",
                    tr(
                        "{session} may lack something: {damage}", session=_name_of(info), damage=digest.damage
                    ),
                )
            )
        sums.add(info, lead, digest)
    return sums.overview(folder, params.top, _remedies_of, problems)


def _name_of(info: SessionInfo) -> str:
    return tr("The {kernel} session {id}", kernel=info.kernel, id=info.id)


def _remedies_of(name: str) -> Remedies:
    kernel = kernel_named(name)
    return (kernel.remedies() if kernel else ANY_AGENT).translated()
