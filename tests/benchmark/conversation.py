"""A made-up coding session: prompts and tool loops, compacted whenever the context is full."""

from itertools import count
from math import inf
from pathlib import Path

from ctx_sidecar.files.data_folder import HOME_VARIABLE, DataFolder
from tests.benchmark.material import Material, Screenshot
from tests.benchmark.recorders import RECORDERS, Recorder
from tests.benchmark.writers import Step, Writer

_FULL_CONTEXT = 200_000  # tokens
_COMPACT_AT = 215_000  # so that a few more turns still fit
_STEPS_PER_PROMPT = 12
_SHORTEST_OUTPUT = 40  # characters
_seeds = count()


class Conversation:
    """With `is_recorded` it has a journal too, which a server sees only if `use_data_folder` says so."""

    def __init__(
        self, kind: type[Writer], home: Path, workspace: Path, number: int = 0, *, is_recorded: bool = False
    ) -> None:
        self._material = material = Material(next(_seeds))
        instructions, tools = material.prose(2_500), [material.prose(200) for _ in range(15)]
        self.writer = kind(home, workspace, number, instructions, tools)
        self.home, self.workspace = home, workspace
        self.inputs: list[int] = []  # what the provider reported for each request
        self._characters, self._compact_at = 0, _COMPACT_AT
        self._data_folder = home / "sidecar"
        self._recorder = (RECORDERS[kind] if is_recorded else Recorder)(
            self.writer, DataFolder(self._data_folder)
        )
        self._recorder.start(workspace, instructions, tools)

    @property
    def ref(self) -> dict[str, str]:
        return {"path": str(self.writer.path)}

    @property
    def variables(self) -> dict[str, str]:
        return {HOME_VARIABLE: str(self._data_folder)}

    @property
    def used(self) -> int:
        return self.inputs[-1] if self.inputs else 0

    @property
    def tokens(self) -> int:
        """What the provider will report for the next request."""
        return round(self._characters / self.writer.characters_per_token)

    @property
    def megabytes(self) -> float:
        return self.writer.path.stat().st_size / 1e6

    def use_data_folder(self, folder: Path, has_journal: bool = False) -> None:
        self._data_folder = folder
        self._recorder.move_to(DataFolder(folder if has_journal else self.home / "unseen"))

    def grow_to(self, megabytes: float) -> None:
        """Write the session's past. What follows is stamped with the real time."""
        while not self.inputs or self.megabytes < megabytes:
            for _ in range(_STEPS_PER_PROMPT):
                self.prepare_turn()
            self._flush()
        self.writer.clock.is_live = True

    def grow_context(self, requests: int, tokens_each: int) -> None:
        """Write a past that is never compacted. Outputs are cut, so that it grows at this rate."""
        self._compact_at = inf
        for number in range(1, requests + 1):
            room = round((number * tokens_each - self.tokens) * self.writer.characters_per_token)
            self.prepare_turn(longest_output=max(room, _SHORTEST_OUTPUT))
        self._flush()
        self.writer.clock.is_live = True

    def take_screenshots(self, screenshots: int, megabytes: float) -> None:
        """Write a past whose last request holds that many screenshots, and little text."""
        for _ in range(screenshots):
            if self._hands_back():
                self.prepare_turn()
            self.prepare_turn(_SHORTEST_OUTPUT, self._material.screenshot(megabytes))
            self._flush()
        self.turn()

    def fill_context(self) -> None:
        while not 0 < self.tokens - _FULL_CONTEXT < 4_000:
            self.turn()

    def turn(self) -> None:
        self.prepare_turn()
        self._flush()

    def prepare_turn(self, longest_output: int | None = None, screenshot: Screenshot | None = None) -> None:
        """One request, its reply and its tool's result, not yet written."""
        material = self._material
        if len(self.inputs) % _STEPS_PER_PROMPT == 0:
            self._prompt()
        command, output = (None, "") if self._hands_back() else material.tool_use()
        text, output = material.prose(25 if command else 150), output[:longest_output]
        earlier, used = self.used, self.tokens
        self.inputs.append(used)
        self._sent(f"{text}{command}{output}")
        cached = earlier if earlier < used else 0
        step = Step(used, cached, text, f"call_{len(self.inputs)}", command, output, screenshot)
        self._recorder.request()
        self.writer.take(step)
        self._recorder.take(step)

    def _prompt(self) -> None:
        if self.tokens > self._compact_at:
            self._characters = 0
            summary = self._sent(self._material.prose(1_200))
            self.writer.start_over(self.used, summary)
            self._recorder.start_over(summary)
        text = self._sent(self._material.prose(40))
        self.writer.say(text)
        self._recorder.say(text)

    def _hands_back(self) -> bool:
        """Whether the next reply ends its prompt's loop."""
        return len(self.inputs) % _STEPS_PER_PROMPT == _STEPS_PER_PROMPT - 1

    def _flush(self) -> None:
        self._recorder.flush()
        self.writer.flush()

    def _sent(self, text: str) -> str:
        self._characters += len(text)
        return text
