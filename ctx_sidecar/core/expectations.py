"""Refusing a caller who has another session, model or branch in mind."""

import msgspec

from ctx_sidecar.core.answers import Expect
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.models import same_model
from ctx_sidecar.core.standing import Standing


def require(expect: Expect | None, standing: Standing | None) -> None:
    expected = msgspec.to_builtins(expect or Expect())
    actual = msgspec.to_builtins(standing.identity) if standing else {}
    wrong = [field for field, value in expected.items() if not _matches(field, value, actual, standing)]
    if wrong:
        detail = "; ".join(f"{field} is {actual.get(field)!r}, not {expected[field]!r}" for field in wrong)
        message = f"Not the expected session: {detail}"
        raise SidecarError("identityMismatch", message, expected=expected, actual=actual or None)


def _matches(field: str, value: str, actual: dict[str, str], standing: Standing | None) -> bool:
    if field == "leafId":
        return standing is not None and value in standing.leaf_ids
    if field == "model":
        names = (actual.get(field), standing.requested_model if standing else None)
        return any(same_model(value, name) for name in names)
    return value == actual.get(field)
