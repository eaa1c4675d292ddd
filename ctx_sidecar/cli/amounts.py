"""Budgets and growth as people write them: `20k`, `50%`, `playwright=1000`."""

import re
from argparse import ArgumentTypeError
from decimal import Decimal

from ctx_sidecar.analysis.check import Allowance

# A comma only ever stands between thousands: "1,5k" is refused, and not read as 15k.
_AMOUNT = re.compile(r"(\d{1,15}|\d{1,3}(?:[,_]\d{3}){1,4})(\.\d{1,6})?([km%]?)", re.ASCII | re.IGNORECASE)
_FACTORS = {"": 1, "k": 1_000, "m": 1_000_000}


def budget(text: str) -> Allowance:
    scope, amount = _scoped(text)
    number, unit = _number(amount)
    if number is not None and unit == "%" and number <= 100:
        return Allowance(scope, float(number), "percentOfLimit")
    # "20.000" is twenty thousand to some readers and twenty to others.
    if number is not None and unit != "%" and (unit or "." not in amount):
        return Allowance(scope, int(number * _FACTORS[unit]), "tokens")
    raise ArgumentTypeError(
        f"expected tokens such as 20000 or 20k, or up to 100% of the limit, not {amount!r}"
    )


def total_budget(text: str) -> Allowance:
    allowance = budget(text)
    if allowance.scope != "total":
        raise ArgumentTypeError(
            "a report takes a budget for the total only; `ctx-sidecar check` takes others"
        )
    if not allowance.amount:
        raise ArgumentTypeError(f"expected a budget of 1 or more, not {text!r}")
    return allowance


def growth(text: str) -> Allowance:
    scope, amount = _scoped(text)
    number, unit = _number(amount)
    if number is None or unit not in ("", "%"):
        raise ArgumentTypeError(f"expected a percentage such as 10 or 2.5, not {amount!r}")
    return Allowance(scope, float(number), "percentGrowth")


def _scoped(text: str) -> tuple[str, str]:
    scope, _, amount = text.rpartition("=")
    return scope.strip() or "total", amount.strip()


def _number(text: str) -> tuple[Decimal | None, str]:
    found = _AMOUNT.fullmatch(f"0{text}" if text.startswith(".") else text)
    if found is None:
        return None, ""
    return Decimal(re.sub("[,_]", "", found[1]) + (found[2] or "")), found[3].lower()
