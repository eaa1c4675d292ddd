"""Refusing a caller who has another session, model or branch in mind."""

import msgspec

from ctx_sidecar.core.branch.freshness import Assessment
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.protocol.base import Expect


def require(expect: Expect | None, assessment: Assessment | None) -> None:
    """Raises `identityMismatch` if the caller expects another session, model or branch."""
    expected = msgspec.to_builtins(expect or Expect())
    actual = msgspec.to_builtins(assessment.identity) if assessment else {}
    wrong = [field for field, value in expected.items() if not _matches(field, value, actual, assessment)]
    if wrong:
        detail = "; ".join(f"{field} is {actual.get(field)!r}, not {expected[field]!r}" for field in wrong)
        message = f"Not the expected session: {detail}"
        raise SidecarError("identityMismatch", message, expected=expected, actual=actual or None)


def _matches(field: str, value: str, actual: dict[str, str], assessment: Assessment | None) -> bool:
    if assessment and field == "leafId":
        return value in assessment.leaf_ids
    if assessment and field == "model":
        return same_model(value, actual.get(field)) or same_model(value, assessment.requested_model)
    return value == actual.get(field)
