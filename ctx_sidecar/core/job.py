"""What belongs to the answering of one query, and to no other."""

from collections.abc import Callable, Sequence

from msgspec import Struct, field

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.protocol.base import Problem

OnProgress = Callable[[int, int], None]  # takes what is done and the total; it raises to cancel the job


class Job(Struct, frozen=True):
    revision: int = 0  # of the usage that the server showed when it was asked
    doubts: Sequence[Problem] = ()  # those that only the server knows of
    on_progress: OnProgress | None = None
    checkpoint: Callable[[], None] = lambda: None  # long work calls it often; it raises to cancel the job
    problems: Problems = field(default_factory=Problems)  # what counting meets
