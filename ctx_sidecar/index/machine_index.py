"""What the index knows of sessions other than the open one."""

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.files.data_folder import DataFolder
from ctx_sidecar.files.stamps import Stamp
from ctx_sidecar.index.cards import CardedDiscovery
from ctx_sidecar.index.priced import PricedDigest
from ctx_sidecar.index.stamped import StampedStore
from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.protocol.sessions import SessionSummary

# Enough for the subagents and recent sessions that each panel asks about.
_WARM_DIGESTS = 256
_WARM_ROWS = 10_000


class MachineIndex:
    def __init__(self, environment: Environment, folder: DataFolder) -> None:
        self.discovery = CardedDiscovery(environment, folder)
        self.digests = StampedStore[PricedDigest](folder, ".summary", PricedDigest, _WARM_DIGESTS)
        # The same files, for an overview, which would only push those digests out of memory.
        self.digests_on_disk = StampedStore[PricedDigest](folder, ".summary", PricedDigest, most_warm=0)
        self.rows = StampedStore[SessionSummary](folder, ".row", SessionSummary, _WARM_ROWS)
        # A title that was made from a prompt is message text, so it never goes to disk.
        self.titles = Lru[tuple[SessionInfo, Stamp | None], str](_WARM_ROWS)
