"""`context/record`."""

from ctx_sidecar.protocol.base import Nothing
from ctx_sidecar.protocol.records import RecordParams
from ctx_sidecar.sidecar import Sidecar


def answer(sidecar: Sidecar, params: RecordParams) -> Nothing:
    sidecar.record(params.records)
    return Nothing()
