"""From what happens in one ACP session to the states that are recorded of it."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_amount, as_count, as_dict, iso_time
from ctx_sidecar.protocol.records import StateRecord


class TappedSession:
    """Where we read the agent's files, they have the model's true name, the turns and the compactions."""

    def __init__(
        self, kernel: str, session_id: str, has_reader: bool, record: Callable[[StateRecord], None]
    ) -> None:
        self._blank = StateRecord(v=1, kernel=kernel, session_id=session_id, at="")
        self._has_reader, self._record = has_reader, record
        self._model: str | None = None
        self._prompted_at: str | None = None  # during a turn
        self._unreported_turn: str | None = None  # when it began, if it has ended without any usage
        self._has_switched = False  # since the last prompt
        self._usage: Json | None = None

    def opened(self, cwd: str | None, model: str | None) -> None:
        self._model = model
        self._state(cwd=cwd, opened=True, model=self._named_model)

    def turn_began(self) -> None:
        self._prompted_at = self._prompted_at or iso_time(time.time())
        self._has_switched, self._usage = False, None
        if not self._has_reader:
            self._state(opened=True, changed=("newTurn",))

    def turn_ended(self) -> None:
        """Some agents report a turn's usage just after they have answered its prompt."""
        self._unreported_turn = None if self._usage or self._has_switched else self._prompted_at
        self._prompted_at = None

    def model_is(self, model: str | None) -> None:
        if model and model != self._model:
            self._model, self._has_switched, self._unreported_turn = model, True, None
            self._state(changed=("modelChange",), model=self._named_model)

    def compacted(self) -> None:
        self._usage = None
        if not self._has_reader:
            self._state(changed=("compaction",))

    def usage_is(self, update: Json) -> None:
        """`used` is only ever the kernel's own figure: some add the output, and some estimate it."""
        if update == self._usage:
            return
        self._usage, cost = update, as_dict(update.get("cost"))
        is_own_cost = not self._has_reader and cost.get("currency") == "USD"
        since, self._unreported_turn = self._prompted_at or self._unreported_turn, None
        self._state(
            size=as_count(update.get("size")) or None,
            since=since,
            # At a switch, an agent may send the new model's window with the old model's figure.
            kernel_used=None if self._has_switched else as_count(update.get("used")) or None,
            kernel_cost=as_amount(cost.get("amount")) if is_own_cost else None,
            model=self._named_model,
        )

    @property
    def _named_model(self) -> str | None:
        return None if self._has_reader else self._model

    def _state(self, **fields: object) -> None:
        self._record(replace(self._blank, at=iso_time(time.time()), **fields))
