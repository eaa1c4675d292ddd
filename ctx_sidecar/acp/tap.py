"""Following the conversation between editor and agent, and adding `/ctx` to it."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath

from ctx_sidecar.acp import messages
from ctx_sidecar.acp.clerk import Clerk
from ctx_sidecar.acp.states import TappedSession
from ctx_sidecar.core.json_values import (
    Json,
    as_count,
    as_dict,
    as_dicts,
    as_list,
    as_name,
    decode_json,
    encode_json,
)
from ctx_sidecar.kernels import NAMES, all_kernels
from ctx_sidecar.protocol.base import SessionRef

_OPENERS = ("session/new", "session/load", "session/resume", "session/fork")
_FOLLOWED = (*_OPENERS, "initialize", "session/prompt", "session/set_config_option", "session/set_model")
# An agent that has listed no commands by then has none, and the editor is told of ours alone.
_COMMANDS_SECONDS = 3


class Tap:
    """`from_editor` and `from_agent` each run in a thread of their own. `send` writes lines to the editor."""

    def __init__(
        self, command: list[str], kernel: str | None, clerk: Clerk, send: Callable[[bytes], object]
    ) -> None:
        self._clerk, self._send = clerk, send
        self._is_kernel_given, self._kernel = kernel is not None, kernel or PurePath(command[0]).stem
        self._version = 1
        self._asked: dict[bytes, Json] = {}  # the editor's requests, by their ids as JSON
        self._sessions: dict[str, TappedSession] = {}
        self._has_own_ctx: dict[str, bool] = {}  # for each session whose commands the editor has been told
        self._breakdowns: dict[str, Json] = {}  # the `/ctx` prompts that await their answers, by session
        self._ending = threading.Lock()

    def from_editor(self, line: bytes) -> bytes:
        message = _message_in(line)
        method, params = message.get("method"), as_dict(message.get("params"))
        session_id = as_name(params.get("sessionId"))
        if method == "session/cancel" and session_id:
            self._end_breakdown(self._breakdowns.get(session_id), None)
        if method not in _FOLLOWED or "id" not in message:
            return line
        if method == "session/prompt" and session_id:
            if messages.asks_for_breakdown(params) and not self._has_own_ctx.get(session_id):
                self._begin_breakdown(session_id, message)
                return b""
            self._session(session_id).turn_began()
        self._asked[encode_json(message["id"])] = {"method": method, "params": params | {"prompt": None}}
        return line

    def from_agent(self, line: bytes) -> bytes:
        message = _message_in(line)
        params = as_dict(message.get("params"))
        if "method" not in message:
            if request := self._asked.pop(encode_json(message.get("id")), None):
                self._answered(request["method"], request["params"], message)
        elif message["method"] == "session/update" and (session_id := as_name(params.get("sessionId"))):
            update = as_dict(params.get("update"))
            if update.get("sessionUpdate") == "available_commands_update":
                return _as_line(message) if self._add_command(session_id, update) else line
            self._updated(session_id, update)
        return line

    def _answered(self, method: str, params: Json, answer: Json) -> None:
        result = as_dict(answer.get("result"))
        session_id = as_name(result.get("sessionId")) or as_name(params.get("sessionId"))
        if method == "initialize":
            self._meet(result)
        elif session_id is None:
            return
        elif method == "session/prompt":
            if self._version == 1 or "error" in answer:
                self._session(session_id).turn_ended()
        elif "error" in answer:
            return
        elif method in _OPENERS:
            self._session(session_id).opened(as_name(params.get("cwd")), messages.chosen_model(result))
            reminder = threading.Timer(_COMMANDS_SECONDS, self._list_our_command, [session_id])
            reminder.daemon = True
            reminder.start()
        else:
            asked = params.get("value") if params.get("configId") == "model" else params.get("modelId")
            self._session(session_id).model_is(messages.chosen_model(result) or as_name(asked))

    def _updated(self, session_id: str, update: Json) -> None:
        match update:
            case {"sessionUpdate": "usage_update"}:
                self._session(session_id).usage_is(update)
            case {"sessionUpdate": "config_option_update"} if session_id in self._sessions:
                self._session(session_id).model_is(messages.chosen_model(update))
            case {"sessionUpdate": "compaction_update", "status": "completed"} if (
                session_id in self._sessions
            ):
                self._session(session_id).compacted()
            case {"sessionUpdate": "state_update", "state": "idle"}:
                self._session(session_id).turn_ended()

    def _meet(self, result: Json) -> None:
        self._version = as_count(result.get("protocolVersion")) or 1
        name = as_name(as_dict(result.get("agentInfo") or result.get("info")).get("name"))
        if not self._is_kernel_given:
            name = (name or self._kernel).rpartition("/")[2]
            known = (
                kernel.name for kernel in all_kernels() if re.fullmatch(kernel.acp_name, name, re.IGNORECASE)
            )
            self._kernel = next(known, name)

    def _session(self, session_id: str) -> TappedSession:
        fresh = TappedSession(self._kernel, session_id, self._kernel in NAMES, self._clerk.record)
        return self._sessions.setdefault(session_id, fresh)  # in one step, since both threads come here

    def _add_command(self, session_id: str, update: Json) -> bool:
        commands = as_list(update.get("availableCommands"))
        is_taken = any(command.get("name") == messages.COMMAND for command in as_dicts(commands))
        self._has_own_ctx[session_id] = is_taken
        update["availableCommands"] = [*commands, messages.our_command(self._version)]
        return not is_taken

    def _list_our_command(self, session_id: str) -> None:
        if session_id not in self._has_own_ctx:
            commands = [messages.our_command(self._version)]
            self._say([messages.update(session_id, "available_commands_update", availableCommands=commands)])

    def _begin_breakdown(self, session_id: str, prompt: Json) -> None:
        self._end_breakdown(self._breakdowns.get(session_id), None)
        self._breakdowns[session_id] = prompt
        self._say(messages.turn_opening(prompt, self._version))
        self._clerk.explain(
            SessionRef(self._kernel, session_id), lambda text: self._end_breakdown(prompt, text)
        )

    def _end_breakdown(self, prompt: Json | None, text: str | None) -> None:
        """It is answered once: by the report, or by a cancellation if that comes first."""
        with self._ending:
            if prompt and self._breakdowns.get(prompt["params"]["sessionId"]) is prompt:
                del self._breakdowns[prompt["params"]["sessionId"]]
                self._say(messages.turn_closing(prompt, self._version, text))

    def _say(self, said: list[Json]) -> None:
        self._send(b"".join(map(_as_line, said)))


def _message_in(line: bytes) -> Json:
    with suppress(ValueError):
        return as_dict(decode_json(line))
    return {}


def _as_line(message: Json) -> bytes:
    return encode_json(message) + b"\n"
