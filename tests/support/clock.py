"""The time of the rows that the session builders write."""

import os
from datetime import UTC, datetime
from time import time as wall_time


class Clock:
    """Follows the wall clock, but moves on a millisecond at every tick, so that stamps keep their order."""

    def __init__(self):
        self.reset()

    def reset(self):
        self._last = 0.0

    def time(self) -> float:
        """Epoch seconds, never before the last tick. It stands in for `time.time` in the tests' process."""
        return max(wall_time(), self._last)

    def tick(self) -> float:
        # The middle of the next millisecond, so that no rounding leaves it.
        self._last = (int(self.time() * 1000) + 1.5) / 1000
        return self._last

    def stamp(self) -> str:
        moment = datetime.fromtimestamp(self.tick(), UTC)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def touch(self, path):
        """Date a file that was just written. The product relies on no row being later than its file."""
        moment = self.time()
        os.utime(path, (moment, moment))

    def touch_later(self, path):
        """Date a file after all that was written so far."""
        self.tick()
        self.touch(path)


# Builders share one by default, because the order of two sessions' prompts decides which is followed.
CLOCK = Clock()
