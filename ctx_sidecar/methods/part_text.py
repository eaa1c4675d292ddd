"""`context/partText`."""

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.prompt.breakdown import part_ids
from ctx_sidecar.protocol.report import PartText, PartTextParams
from ctx_sidecar.view.session_view import SessionView


def answer(view: SessionView, params: PartTextParams) -> PartText:
    blocks = view.prompt(params.request_id).blocks
    for part_id, block in zip(part_ids(blocks), blocks, strict=True):
        if part_id == params.part_id:
            return PartText(block.text)
    raise SidecarError("partNotFound", f"Request {params.request_id!r} has no part {params.part_id!r}")
