"""A made-up coding session: prompts and tool loops, compacted whenever the context is full."""

from itertools import count
from pathlib import Path

from tests.benchmark.material import Material
from tests.benchmark.writers import Step, Writer

_FULL_CONTEXT = 200_000  # tokens
_COMPACT_AT = 215_000  # so that a few more turns still fit
_STEPS_PER_PROMPT = 12
_seeds = count()


class Conversation:
    def __init__(self, kind: type[Writer], home: Path, workspace: Path, number: int = 0) -> None:
        self._material = material = Material(next(_seeds))
        instructions, tools = material.prose(2_500), [material.prose(200) for _ in range(15)]
        self.writer = kind(home, workspace, number, instructions, tools)
        self.home, self.workspace = home, workspace
        self.used = 0  # what the provider reported for the last request
        self._characters = self._steps = 0

    @property
    def ref(self) -> dict[str, str]:
        return {"path": str(self.writer.path)}

    @property
    def megabytes(self) -> float:
        return self.writer.path.stat().st_size / 1e6

    def grow_to(self, megabytes: float) -> None:
        """Write the session's past. What follows is stamped with the real time."""
        while not self._steps or self.megabytes < megabytes:
            self._finish_prompt()
        self.writer.clock.is_live = True

    def fill_context(self) -> None:
        while not 0 < self._tokens() - _FULL_CONTEXT < 4_000:
            self.turn()

    def turn(self) -> None:
        self.prepare_turn()
        self.writer.flush()

    def prepare_turn(self) -> None:
        """One request, its reply and its tool's result, not yet written."""
        material, place = self._material, self._steps % _STEPS_PER_PROMPT
        if place == 0:
            if self._tokens() > _COMPACT_AT:
                self._characters = 0
                self.writer.start_over(self.used, self._sent(material.prose(1_200)))
            self.writer.say(self._sent(material.prose(40)))
        self._steps += 1
        earlier, self.used = self.used, self._tokens()
        command, output = (None, "") if place == _STEPS_PER_PROMPT - 1 else material.tool_use()
        text = material.prose(25 if command else 150)
        self._sent(f"{text}{command}{output}")
        cached = earlier if earlier < self.used else 0
        self.writer.take(Step(self.used, cached, text, f"call_{self._steps}", command, output))

    def move_to(self, home: Path) -> None:
        (self.home / self.writer.folder).rename(home / self.writer.folder)
        self.home, self.writer.path = home, home / self.writer.path.relative_to(self.home)

    def _finish_prompt(self) -> None:
        for _ in range(_STEPS_PER_PROMPT):
            self.prepare_turn()
        self.writer.flush()

    def _sent(self, text: str) -> str:
        self._characters += len(text)
        return text

    def _tokens(self) -> int:
        return round(self._characters / self.writer.characters_per_token)
