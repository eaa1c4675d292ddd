"""Each kernel's session builder behind one interface, for tests/kernels/test_contract.py."""

import json
import re
from abc import ABC, abstractmethod
from pathlib import Path

from ctx_sidecar.files.data_folder import DataFolder
from tests.support.claude_session import ClaudeSession
from tests.support.codex_session import CodexSession
from tests.support.copilot_session import CopilotSession
from tests.support.direct import Direct
from tests.support.gemini_session import GeminiSession
from tests.support.kimi_session import KimiSession
from tests.support.opencode_session import (
    OpencodeDatabase,
    OpencodeSession,
    OpencodeSessionV2,
    tool_content,
    tool_part,
)
from tests.support.pi_session import PiSession, record
from tests.support.qwen_session import QwenSession

TOOL, ARGUMENTS = "measure", {"place": "the north pier"}


class Builder(ABC):
    """Starts a session in the workspace, and takes each step as its kernel would write it."""

    kernel: str
    other_model = "gpt-4.1"

    def __init__(self, session):
        self.session, self.id, self.ref = session, session.id, session.ref

    @property
    def path(self) -> Path:
        """The file that grows with the session."""
        return self.session.path

    @abstractmethod
    def say(self, text):
        """Write a prompt, and remember how to take it back."""

    def reply(self, used):
        """End the turn with the text "ok", in reply to a request of that size."""
        self.session.reply(used)

    @abstractmethod
    def call_tool(self, used, output):
        """Reply with a call of TOOL with ARGUMENTS, and write its result."""

    @abstractmethod
    def rewind(self):
        """Go back to before the last prompt."""

    @abstractmethod
    def compact(self, summary):
        """Replace the whole conversation."""

    @abstractmethod
    def change_model(self):
        """Switch to `other_model`."""

    def rewrite(self, used, other):
        """Give a reply another figure of the same length, in the same file."""
        self.path.write_bytes(re.sub(rb"(: ?)%d\b" % used, rb"\g<1>%d" % other, self.path.read_bytes()))

    def delete(self):
        self.path.unlink()

    def close(self):  # noqa: B027 (most builders hold nothing open)
        pass

    def turn(self, used, text="hello"):
        self.say(text)
        self.reply(used)


class Pi(Builder):
    kernel = "pi"

    def __init__(self, home, workspace):
        super().__init__(PiSession(home, workspace, kernel=self.kernel))

    def say(self, text):
        self._before_prompt = self.session.leaf
        self.session.say(text)

    def call_tool(self, used, output):
        self.session.reply(used, calls=[("c1", TOOL, ARGUMENTS)])
        self.session.result("c1", TOOL, output)

    def rewind(self):
        self.session.leaf = self._before_prompt

    def compact(self, summary):
        self.session.compact(None, summary)

    def change_model(self):
        self.session.set_model(self.other_model)


class Omp(Pi):
    kernel = "omp"


class ClaudeCode(Builder):
    kernel, other_model = "claude-code", "claude-haiku-4-5"

    def __init__(self, home, workspace):
        super().__init__(ClaudeSession(home, workspace))

    def say(self, text):
        self._before_prompt = self.session.leaf
        self.session.say(text)
        self.session.request()

    def reply(self, used):
        self.session.reply(used)
        self.session.end_turn()

    def call_tool(self, used, output):
        self.session.reply(used, calls=[("c1", TOOL, ARGUMENTS)])
        self.session.result("c1", output)

    def rewind(self):
        self.session.rewind(self._before_prompt)

    def compact(self, summary):
        self.session.compact(summary)

    def change_model(self):
        self.session.model = self.other_model
        self.session.command("model", "Set model to Haiku 4.5")


class Codex(Builder):
    kernel = "codex"

    def __init__(self, home, workspace):
        super().__init__(CodexSession(home, workspace))

    def say(self, text):
        self.session.say(text)

    def call_tool(self, used, output):
        self.session.reply(used, calls=[("c1", TOOL, ARGUMENTS)])
        self.session.result("c1", output)

    def rewind(self):
        self.session.revert()

    def compact(self, summary):
        self.session.compact(77_000, summary)

    def change_model(self):
        self.session.set_model(self.other_model)


class GeminiCli(Builder):
    kernel, other_model = "gemini-cli", "gemini-2.5-flash"

    def __init__(self, home, workspace):
        super().__init__(GeminiSession(home, workspace))

    def say(self, text):
        self._prompt = self.session.say(text)

    def call_tool(self, used, output):
        self.session.reply(used, calls=[(TOOL, ARGUMENTS, output)])

    def rewind(self):
        self.session.rewind(self._prompt)

    def compact(self, summary):
        self.session.compress(summary)

    def change_model(self):
        self.session.model = self.other_model


class _Replayed(Builder):
    """For a session whose `say` returns what its `rewind` takes."""

    def say(self, text):
        self._before_prompt = self.session.say(text)

    def call_tool(self, used, output):
        self.session.call(used, TOOL, ARGUMENTS, output)

    def rewind(self):
        self.session.rewind(self._before_prompt)

    def compact(self, summary):
        self.session.compact(summary)


class CopilotCli(_Replayed):
    kernel = "copilot-cli"

    def __init__(self, home, workspace):
        super().__init__(CopilotSession(home, workspace))

    def change_model(self):
        self.session.model = self.other_model
        self.session.add("session.model_change", newModel=self.other_model)


class QwenCode(_Replayed):
    kernel = "qwen-code"

    def __init__(self, home, workspace):
        super().__init__(QwenSession(home, workspace))

    def change_model(self):
        self.session.model = self.other_model
        self.session.note("session_model", modelId=self.other_model)


class KimiCode(_Replayed):
    kernel = "kimi-code"

    def __init__(self, home, workspace):
        super().__init__(KimiSession(home, workspace))

    def change_model(self):
        alias = json.dumps(self.other_model.upper())
        self.session.settings.write_text(f'[models.{alias}]\nmodel = "{self.other_model}"\n')
        self.session.set_model(self.other_model)


class _InDatabase(Builder):
    kernel = "opencode"
    messages: str  # the name of this version's table

    def rewrite(self, used, other):
        change = "data = json_set(data, '$.tokens.input', json_extract(data, '$.tokens.input') + ?)"
        replies = "json_extract(data, '$.tokens') IS NOT NULL"
        self.session.database.run(f"UPDATE {self.messages} SET {change} WHERE {replies}", other - used)

    def delete(self):
        self.close()
        self.session.database.path.unlink()

    def close(self):
        self.session.database.close()


class Opencode1(_InDatabase):
    messages = "message"

    def __init__(self, home, workspace):
        path = home / ".local" / "share" / self.kernel / f"{self.kernel}.db"
        super().__init__(OpencodeSession(OpencodeDatabase(home, path), workspace))

    def say(self, text):
        self._prompt = self.session.say(text)

    def call_tool(self, used, output):
        self.session.reply(used, "ok", tool_part(TOOL, ARGUMENTS, output))

    def rewind(self):
        self.session.revert(self._prompt)

    def compact(self, summary):
        self.session.compact(summary)

    def change_model(self):
        self.session.model = self.other_model


class Kilo(Opencode1):
    kernel = "kilo"


class Opencode2(_InDatabase):
    messages = "session_message"

    def __init__(self, home, workspace):
        super().__init__(OpencodeSessionV2(OpencodeDatabase(home, v2=True), workspace))

    def say(self, text):
        self.session.delete_undone()
        self._prompt = self.session.add("user", text=text)

    def reply(self, used):
        self.session.reply(used)
        self.session.add("idle", outcome="succeeded")

    def call_tool(self, used, output):
        self.session.reply(used, tool_content(TOOL, ARGUMENTS, output))

    def rewind(self):
        self.session.revert(self._prompt)

    def compact(self, summary):
        self.session.add("compaction", status="completed", summary=summary)

    def change_model(self):
        self.session.model = self.session.model | {"id": self.other_model}
        self.session.add("model-switched", model=self.session.model)


class RecordsOnly(Builder):
    """An agent that has no package here, and records its requests."""

    kernel, id = "mine", "m1"

    def __init__(self, home, workspace):
        self.ref = {"kernel": self.kernel, "id": self.id}
        self._host, self._folder = Direct(workspace), DataFolder(home / "sidecar")
        self._model, self._messages, self._request_id, self._count = "gpt-4o", [], None, 0
        self._record("state", cwd=str(workspace))

    @property
    def path(self):
        return self._folder.records_of(self.kernel, self.id)

    def say(self, text):
        self._before_prompt = self._messages, self._request_id
        self._send({"role": "user", "content": text})

    def reply(self, used):
        self._answer(used, content="ok")

    def call_tool(self, used, output):
        function = {"name": TOOL, "arguments": json.dumps(ARGUMENTS)}
        self._answer(used, tool_calls=[{"id": "c1", "type": "function", "function": function}])
        self._send({"role": "tool", "tool_call_id": "c1", "content": output})

    def rewind(self):
        self._messages, self._request_id = self._before_prompt

    def compact(self, summary):
        self._messages = [{"role": "user", "content": summary}]
        self._record("state", changed=["compaction"])

    def change_model(self):
        self._model = self.other_model
        self._record("state", model=self._model)

    def _send(self, message):
        self._count += 1
        parent, self._request_id = self._request_id, f"r{self._count}"
        self._messages = [*self._messages, message]
        request = {"api": "openai-chat", "model": self._model, "body": {"messages": self._messages}}
        self._record("request", requestId=self._request_id, parentRequestId=parent, **request)

    def _answer(self, used, **message):
        self._messages = [*self._messages, {"role": "assistant", **message}]
        usage = {"prompt_tokens": used, "completion_tokens": 5 if used else 0}
        self._record("usage", requestId=self._request_id, usage=usage)

    def _record(self, kind, **fields):
        self._host.record(record(kind, self.kernel, self.id, **fields))


BUILDERS = (
    *(Pi, Omp, ClaudeCode, Codex, GeminiCli, CopilotCli, QwenCode, KimiCode),
    *(Opencode1, Opencode2, Kilo, RecordsOnly),
)
