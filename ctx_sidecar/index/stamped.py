"""Small values about whole sessions, each good for as long as that session's files stay as they were."""

import time
from pathlib import Path
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.files.data_folder import DataFolder, pack_beside
from ctx_sidecar.files.stamps import Stamp, settled_before, stamp
from ctx_sidecar.index.store import BUILD, read_sealed, write_sealed
from ctx_sidecar.sessions.glance import glance
from ctx_sidecar.sessions.open_session import OpenSession

_Value = TypeVar("_Value")
_Stamps = dict[str, Stamp | None]  # by path


class _Stamped(Struct, Generic[_Value], frozen=True):
    basis: str
    own: _Stamps
    shared: _Stamps  # of files that other sessions write to as well
    token: str | None  # of its own rows in those
    value: _Value


class StampedStore(Generic[_Value]):
    """One file for each session, named by its key and this suffix. `basis` is what else a value rests on."""

    def __init__(self, folder: DataFolder, suffix: str, shape: Any, most_warm: int) -> None:
        self._folder, self._suffix = folder, suffix
        self._shape = _Stamped[shape]
        self._warm = Lru[tuple[str, str], _Stamped[_Value]](most_warm)

    def get(self, info: SessionInfo, basis: str) -> _Value | None:
        name, basis = (info.kernel, info.id), _whole_basis(info, basis)
        known = _checked(self._warm.pop(name), info, basis)
        known = known or _checked(read_sealed(self._path(info), self._shape), info, basis)
        if known:
            self._warm[name] = known
        return known.value if known else None

    def put(self, info: SessionInfo, basis: str, value: _Value, session: OpenSession, opened_ns: int) -> None:
        """Keeps nothing if a file may have changed since `opened_ns`, just before the session was opened."""
        token = session.transcript.content_token()
        # A folder changes with every other session in it. A new file of this one gives it another path.
        files = [path for path in session.reading().files if not path.is_dir()]
        files += [pack_beside(path) for path in files if path.parent == self._folder.journal]
        stamps = {str(path): stamp(path) for path in files}
        if settled_before(stamps.values(), opened_ns):
            shared = {str(path): stamps.pop(str(path), None) for path in session.transcript.files() if token}
            known = _Stamped(_whole_basis(info, basis), stamps, shared, token, value)
            self._warm[info.kernel, info.id] = known
            write_sealed(self._folder, self._path(info), known)

    def _path(self, info: SessionInfo) -> Path:
        return self._folder.index_of(info.kernel, info.id).with_suffix(self._suffix)


def _whole_basis(info: SessionInfo, basis: str) -> str:
    return f"{BUILD} {info.path!a} {info.cwd!a} {basis}"


def _checked(known: _Stamped[_Value] | None, info: SessionInfo, basis: str) -> _Stamped[_Value] | None:
    if known is None or known.basis != basis or _restamped(known.own) != known.own:
        return None
    now_ns, shared = time.time_ns(), _restamped(known.shared)
    if shared == known.shared:
        return known
    if glance(info, lambda transcript: transcript.content_token()) != known.token:
        return None
    return replace(known, shared=shared) if settled_before(shared.values(), now_ns) else known


def _restamped(stamps: _Stamps) -> _Stamps:
    return {path: stamp(path) for path in stamps}
