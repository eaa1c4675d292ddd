"""Kilo is opencode 1.x with other folders and more tools."""

from ctx_sidecar.kernels.opencode import Opencode
from ctx_sidecar.kernels.opencode.brand import KILO


class Kilo(Opencode):
    brand = KILO
    name, title = brand
    newest_tested = "7.7.9"
    acp_name = "kilo"


KERNEL = Kilo()
