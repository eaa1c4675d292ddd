"""Everything that the rest of the program knows about a kernel."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Ancestor, Entry, Fork, KernelCost, SessionInfo
from ctx_sidecar.core.branch.live_model import ModelInUse
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_dict
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.remedies import Remedies
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.window import Defaults
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.files.reading import read_json
from ctx_sidecar.protocol.base import Problem


class _Closable(Protocol):
    def close(self) -> None: ...


_File = TypeVar("_File", bound=_Closable)
_Owner = TypeVar("_Owner")


class Environment(Struct, frozen=True):
    """Kernels take their locations from here, and never from the process."""

    variables: Mapping[str, str]
    home: Path
    settings: Callable[[], Settings] = Settings  # as they are now

    def folder(self, variable: str) -> Path | None:
        value = self.variables.get(variable)
        return self.expand(value) if value else None

    def expand(self, path: str) -> Path:
        return self.home / path[2:] if path == "~" or path.startswith(("~/", "~\\")) else Path(path)


class Location(NamedTuple):
    """A place that may hold a session, found without opening it."""

    path: str
    modified: float  # on this machine's clock
    session_id: str | None = None  # only where one file holds several sessions
    cwd: str | None = None  # only where the file does not record it, but its place shows it


class Log(NamedTuple):
    """The file that a kernel appends a session's rows to, as the history index needs to know it."""

    file: JsonlFile
    handle_type: Any  # of its entries' handles, which must hold no text, since the index stores them
    offset_of: Callable[[Any], int]  # from a handle to about where its row lies; 0 if in another file
    earlier_files: Sequence[Path] = ()  # those that the session continues from, or otherwise rests on


class Transcript(ABC):
    """One session's files at one moment. It is opened for one query.

    No answer may rest on what a rewrite has since removed. So a reader either keeps nothing and reads
    from the end, or is a ReplayedTranscript, which checks what it has kept against the file.
    """

    info: SessionInfo
    holds_messages: bool = True  # false where only records tell of the session
    is_held_open: bool = False  # by its kernel, while Windows may leave its time of change as it is

    @abstractmethod
    def files(self) -> list[Path]:
        """Every path on which the answers depend, present or not. A folder stands for its listing."""

    @abstractmethod
    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]:
        """The branch that ends at `leaf_id`, or at the transcript's own leaf, lazily and newest first.

        It goes on through compactions to the first entry. An unknown leaf yields nothing. Where
        `leaf_id` is not the transcript's own leaf, its entry carries the Fork of that switch.
        """

    @abstractmethod
    def sent_with(self, entry: Entry) -> Prompt:
        """What went out in the request of this reply or request entry, with sources and entry ids."""

    @abstractmethod
    def next_after(self, leaf: Entry) -> Prompt:
        """What would go out if a request followed this entry now, with sources and entry ids."""

    @abstractmethod
    def unread_after(self, entry: Entry | None) -> Iterator[Problem]:
        """The rows after this entry (with None, all) that `walk` passes over and that may hold a turn."""

    def log(self) -> Log | None:
        """None unless appending a row leaves all but the newest entries, and all sent requests, as they were.

        With None, the history index is good only until any of the session's files changes.
        """
        return None

    def continued(self, reply: Entry, sent: Prompt, entry: Entry, *, is_next: bool) -> Prompt | None:
        """A quick way to `sent_with(entry)`, or with `is_next` to `next_after(entry)`. None if there is none.

        `sent` is `sent_with(reply)`, and the rows that it rests on are unchanged. The reply may lie anywhere.
        """
        return None

    def typed_prompts(self) -> Iterator[str]:
        """What the user typed, oldest first. A kernel with long files overrides this walk of the branch."""
        for entry in reversed([entry for entry in self.walk() if entry.kind == "prompt"]):
            own = (block for block in self.next_after(entry).blocks if block.entry_id == entry.id)
            yield "\n".join(block.text for block in own if block.group == "user messages")

    def content_token(self) -> str | None:
        """Where its files hold other sessions too: a token that changes whenever this one's rows do."""
        return None

    def inner_ids(self) -> list[str]:
        """The ids of subagents whose rows lie in this same file."""
        return []

    def rewritten_since(self, reply: Entry) -> str | None:
        """A token for the latest in-place change, made after this reply, to the entries before it."""
        return None

    def asked_as(self, entry: Entry) -> str | None:
        """The name by which the kernel asked for this entry's model, where a name can pick a window."""
        return None

    def configured_window(self, entry: Entry) -> int | None:
        """The window that the kernel's settings now give to this entry's model. It is only ever assumed."""
        return None

    def ancestors(self) -> list[Ancestor]:
        """The sessions whose records also describe this one's copied replies, nearest first."""
        return []

    def idle_since(self) -> float | None:
        """When the kernel last stopped working, if it says so other than by an entry."""
        return None

    def is_closed(self) -> bool:
        """Whether the kernel is known to have left the session."""
        return False

    def kernel_cost(self) -> KernelCost | None:
        """The latest total that the kernel wrote for the whole session."""
        return None

    @abstractmethod
    def close(self) -> None: ...


def from_leaf(entries: Iterator[Entry], leaf_id: str) -> Iterator[Entry]:
    """`Transcript.walk` with a leaf, for a kernel whose leaves all lie on the transcript's own branch."""
    tip = None
    for entry in entries:
        if entry.id == leaf_id:
            yield replace(entry, fork=Fork.between(leaf_id, tip.id, tip.at)) if tip else entry
            yield from entries
        elif entry.kind != "request":
            tip = tip or entry


def hand_over(file: _File, read: Callable[[_File], _Owner]) -> _Owner:
    """The result of `read`, which now owns the open file. If `read` fails or gives None, it is closed."""
    owner = None
    try:
        owner = read(file)
        return owner
    finally:
        if owner is None:
            file.close()


def read_object(path: Path) -> Json:
    """The JSON object in one of a kernel's small files. Empty if the file is absent or damaged."""
    try:
        return as_dict(read_json(path))
    except (SidecarError, ValueError):
        return {}


def is_at_least(version: str | None, oldest: str) -> bool:
    """False for an unknown version."""
    known, wanted = ([int(part) for part in re.findall(r"\d{1,9}", text)] for text in (version or "", oldest))
    return known >= wanted


class FileChange(Struct, frozen=True):
    path: Path
    content: bytes | None  # None deletes the file
    summary: str  # "add the capture extension"


class SharedFileChange(FileChange, frozen=True):
    """A change to a file that the user and the kernel write too."""

    found: bytes | None  # the content that it was planned on; None if there was no file
    # What a diff may show in place of the file, whose other lines can hold credentials.
    outline_before: list[str]
    outline_after: list[str]


class Installer(ABC):
    """Plans what `setup` does. Plans hold only real changes, so a second run plans nothing.

    A file that cannot be changed safely raises SidecarError("setupRefused").
    """

    adds: str  # completes "setup adds ..."

    @abstractmethod
    def is_installed(self, environment: Environment) -> bool: ...

    @abstractmethod
    def plan_install(self, environment: Environment, data_folder: Path) -> list[FileChange]: ...

    @abstractmethod
    def plan_removal(self, environment: Environment, data_folder: Path) -> list[FileChange]: ...


class Kernel(ABC):
    """Each is defined in its package's `__init__.py`, beside `attribution.py` and `remedies.py`."""

    name: str  # on the wire: "claude-code"
    title: str  # on screen: "Claude Code"
    newest_tested: str
    acp_name: str  # a pattern for what it, or its adapter, calls itself in the Agent Client Protocol
    setup_records_window: bool = False
    setup_reaches_subagents: bool = True
    moves_sessions: bool = False  # to the storage of another folder, where `find` does not look for them

    @abstractmethod
    def folders(self, environment: Environment, workspace: str | None) -> list[Path]:
        """The folders, present or not, in which this workspace's sessions would appear or change.

        They are watched without their subfolders, and asked for again after every change.
        """

    @abstractmethod
    def find(self, environment: Environment, workspace: str | None) -> Iterable[Location]:
        """Sessions, subagents' too, that may have run in or below `workspace`; with None, all.

        It runs on every query, so it only lists folders. Too many is fine: the recorded cwd decides.
        """

    @abstractmethod
    def open(self, path: Path, session_id: str | None, problems: Problems) -> Transcript | None:
        """The session in this file, or None if the file is not this kernel's. It reads little.

        `session_id` picks among several sessions in one file; where there is no choice it is ignored.
        """

    def may_hold(self, location: Location, session_id: str) -> bool:
        """False if the name alone rules out this session, which spares opening the file."""
        return location.session_id in (None, session_id)

    def attribute(self, prompt: Prompt) -> Prompt:
        """Give the blocks of a request that this kernel sent their true sources, by its markers."""
        attributed: Prompt = self._module("attribution").attribute(prompt)
        return attributed

    def read_messages(self, messages: list[Json]) -> Prompt | None:
        """A snapshot's messages, if the kernel has a form of its own for them."""
        return None

    def defaults(self, model: ModelInUse, version: str | None) -> Defaults:
        """What this version of the kernel does with the model when its user has set nothing."""
        return Defaults()

    def remedies(self) -> Remedies:
        remedies: Remedies = self._module("remedies").REMEDIES
        return remedies

    def installer(self) -> Installer | None:
        return None

    def _module(self, name: str) -> ModuleType:
        """A module of the kernel's package. It is imported on first use, since usage needs none of these."""
        return import_module(f"{type(self).__module__}.{name}")
