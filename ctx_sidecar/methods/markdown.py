"""The panel as a document, for a client that can only open files."""

from ctx_sidecar.analysis.markdown import render
from ctx_sidecar.methods import panel
from ctx_sidecar.protocol.base import SessionParams
from ctx_sidecar.protocol.panel import PanelParams
from ctx_sidecar.protocol.report import PartText
from ctx_sidecar.view.session_view import SessionView


class MarkdownParams(SessionParams, frozen=True):
    is_brief: bool = False


def answer(view: SessionView, params: MarkdownParams) -> PartText:
    return PartText(render(panel.answer(view, PanelParams()), params.is_brief))
