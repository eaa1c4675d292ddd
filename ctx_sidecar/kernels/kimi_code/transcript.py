"""One agent's log, with what the session's state and the user's settings add to it."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry, SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_name, as_text, as_time
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.files.reading import read_text
from ctx_sidecar.kernels.base import Log, Transcript, hand_over, read_object
from ctx_sidecar.kernels.kimi_code import discovery
from ctx_sidecar.kernels.kimi_code.entries import KimiReplay
from ctx_sidecar.kernels.kimi_code.rows import is_typed, text_of, unknown_type
from ctx_sidecar.kernels.replay import AppendedTranscript


def open_transcript(path: Path, problems: Problems) -> Transcript | None:
    def read(file: JsonlFile) -> Transcript | None:
        first = next(file.opening(), None)
        is_kimis = first and first.data.get("type") == "metadata" and "created_at" in first.data
        return KimiTranscript(file, _describe(path, first.data), KimiReplay) if first and is_kimis else None

    return hand_over(JsonlFile(path, problems), read)


class KimiTranscript(AppendedTranscript[KimiReplay]):
    unknown_type = staticmethod(unknown_type)

    def files(self) -> list[Path]:
        return [self.file.path, *filter(None, [discovery.settings_of(self.file.path)])]

    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]:
        for entry in super().walk(leaf_id):
            set_up = self.replay.set_ups.get(entry.handle)
            is_alias = set_up and entry.model == set_up.alias
            yield replace(entry, model=self._model_of(entry.model)) if entry.model and is_alias else entry

    def log(self) -> Log:
        return super().log()._replace(earlier_files=self.files()[1:])

    def configured_window(self, entry: Entry) -> int | None:
        set_up = self.replay.set_ups.get(entry.handle)
        model = self._configured(set_up.alias or "") if set_up else {}
        is_still_it = model.get("model", entry.model) == entry.model
        return as_count(model.get("max_context_size")) or None if is_still_it else None

    def rebuild(self, rows: list[JsonRow], reply: Entry | None) -> Prompt:
        from ctx_sidecar.kernels.kimi_code.request import rebuild

        set_up = self.replay.set_ups[reply.handle] if reply else self.replay.set_up
        prompt, tools = (self.file.row_at(row.offset) if row else None for row in set_up[:2])
        return rebuild(
            as_text(prompt.data.get("systemPrompt")) if prompt else None,
            tools.data.get("tools") if tools else None,
            [(self.replay.entry_ids.get(row.offset, ""), row.data) for row in rows],
        )

    def typed_prompts(self) -> Iterator[str]:
        added = self.file.forward(containing=b'"context.append_message"')
        return (text_of(message) for row in added if is_typed(message := as_dict(row.data.get("message"))))

    def _model_of(self, alias: str) -> str:
        return self.replay.models.get(alias) or as_name(self._configured(alias).get("model")) or alias

    def _configured(self, alias: str) -> Json:
        return as_dict(self._models.get(alias))

    @cached_property
    def _models(self) -> Json:
        """The file also holds the user's keys. Only this table is kept, and only for this query."""
        with suppress(SidecarError, ValueError, RecursionError):
            if path := discovery.settings_of(self.file.path):
                return as_dict(tomllib.loads(read_text(path)).get("models"))
        return {}


def _describe(path: Path, header: Json) -> SessionInfo:
    folder, agent = discovery.session_folder(path), path.parent.name
    state = read_object(folder / discovery.STATE) if folder else {}
    session_id = as_name(state.get("id")) or (folder.name if folder else path.stem)
    is_main = folder is None or agent == discovery.MAIN
    parent = as_name(as_dict(as_dict(state.get("agents")).get(agent)).get("parentAgentId")) or discovery.MAIN
    return SessionInfo(
        kernel="kimi-code",
        id=session_id if is_main else f"{session_id}.{agent}",
        path=str(path),
        cwd=discovery.cwd_of(folder, state) if folder else None,
        parent_id=None if is_main else session_id if parent == discovery.MAIN else f"{session_id}.{parent}",
        title=as_name(state.get("title")) if is_main else None,
        started_at=as_time(header.get("created_at")),
        version=as_name(header.get("app_version")),
    )
