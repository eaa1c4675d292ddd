"""What a server and its child have used, as Linux counts it. Nothing is sampled while they work."""

import re
import time
from pathlib import Path

import psutil

from tests.support.client import Client


def processor_seconds(server: Client) -> float:
    # This is the id that `clock_getcpuclockid` gives. psutil's times move in steps of 10 ms.
    return sum(time.clock_gettime((~pid << 3) | 2) for pid in _pids(server))


def peak_megabytes(server: Client) -> float:
    """The sum of each one's highest resident memory, which is at least the peak of both together."""
    return sum(map(peak_of_process, _pids(server)))


def peak_of_process(pid: int) -> float:
    """In megabytes; 0 for a process that is ending."""
    found = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0


def _pids(server: Client) -> list[int]:
    return [server.process.pid, *(child.pid for child in psutil.Process(server.process.pid).children())]
