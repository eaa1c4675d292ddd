"""`context/overviewText`."""

from pathlib import Path

from ctx_sidecar.analysis.overview.words import OverviewWords
from ctx_sidecar.core.text.page import plain_lines
from ctx_sidecar.kernels import title_of
from ctx_sidecar.methods import overview
from ctx_sidecar.protocol.overview import OverviewText, OverviewTextParams
from ctx_sidecar.view.machine_view import MachineView


def answer(view: MachineView, params: OverviewTextParams) -> OverviewText:
    words = OverviewWords(overview.answer(view, params), params.top, title_of, str(Path.home()))
    return OverviewText(plain_lines(words.page(), params.width))
