"""The sample project's texts: a bakery's ordering service. The long ones are generated, always the same."""

from itertools import cycle, islice, product

from ctx_sidecar.core.json_values import Json

_GOODS = ("rye", "baguette", "croissant", "sourdough", "brioche", "pretzel", "focaccia")
_ACTIONS = ("price", "reserve", "discount", "refund", "schedule", "invoice", "restock", "label")

_ROLE = """\
You are a coding agent that works in the user's repository. Read before you edit, keep each change
small, and run the tests that cover it. Say what you changed and why. If a request is unclear, ask.
Never run a command that deletes data without being told to."""

_RULES = """\
# Bakery orders
- Money is whole cents in an int. Round once, at the end, and half up.
- Every change to pricing needs a test with a worked example.
- Pick-up times are stored in UTC and shown in the shop's own zone.
- The till reads `orders.export()`, so its fields must not be renamed.
- Run `pytest -q` before you say that something works."""

_SKILLS = {
    "release-notes": "Write release notes from the commits since the last tag, for the shop's staff.",
    "migration": "Plan and write a database migration that can run while the shop is taking orders.",
}
_BUILT_IN = {
    "read": ("Read a file, or a range of its lines.", ("path", "offset", "limit")),
    "edit": ("Replace one exact piece of text in a file.", ("path", "old", "new")),
    "write": ("Create a file, or replace all that it holds.", ("path", "content")),
    "bash": ("Run a shell command in the project and return its output.", ("command", "timeout")),
    "mcp__docs__search": ("Search the manuals of the project's libraries.", ("query", "library")),
}
_TRACKER_FIELDS = ("project", "title", "body", "assignee", "labels", "milestone", "state", "cursor")

SUMMARY = """\
The checkout total was a cent too low for discounted orders, because each line was rounded by itself.
`orders.py` now rounds once, half up, and the whole suite passes. Still to do: the same in refunds."""


def system_prompt() -> Json:
    listing = "".join(
        f"<skill>\n<name>{name}</name>\n<description>{purpose}</description>\n</skill>\n"
        for name, purpose in _SKILLS.items()
    )
    return {
        "role": _ROLE,
        "project": f'<project_instructions path="AGENTS.md">\n{_RULES}\n</project_instructions>',
        "skills": f"<skills>\n{listing}</skills>",
    }


def tools() -> list[Json]:
    tracker = {
        f"mcp__tracker__{verb}_{noun}": (
            f"{verb.capitalize()} a {noun} in the issue tracker, and return it with its history and links.",
            _TRACKER_FIELDS,
        )
        for noun, verb in product(
            ("ticket", "comment", "sprint", "board", "release", "report"),
            ("get", "create", "update", "close"),
        )
    }
    return [_tool(name, purpose, fields) for name, (purpose, fields) in (_BUILT_IN | tracker).items()]


def _tool(name: str, purpose: str, fields: tuple[str, ...]) -> Json:
    properties = {
        field: {"type": "string", "description": f"The {field} to use. Leave it out to keep the default."}
        for field in fields
    }
    return {"name": name, "description": purpose, "parameters": {"type": "object", "properties": properties}}


def source_file(module: str, functions: int) -> str:
    return "\n\n".join(
        f"def {action}_{good}_{module}(order: Order, quantity: int = {number % 6 + 1}) -> int:\n"
        f'    """The cents that it takes to {action} this much {good}."""\n'
        f'    unit = CATALOGUE["{good}"].cents + {module.upper()}_FEES[{number}]\n'
        f"    return round(unit * quantity * (1 - order.discount_for({number})))\n"
        for number, (action, good) in enumerate(islice(cycle(product(_ACTIONS, _GOODS)), functions))
    )


def verbose_test_log(tests: int) -> str:
    lines = (
        f"tests/test_{action}.py::test_{action}_{good}[case{number}] PASSED [{100 * number // tests:3}%]"
        for number, (action, good) in enumerate(islice(cycle(product(_ACTIONS, _GOODS)), tests))
    )
    return "\n".join([*lines, "FAILED tests/test_checkout.py::test_total - assert 1248 == 1249"])


def manual_page() -> str:
    return "\n".join(
        f"Example {cents}: {cents / 8} cents rounds to {round(cents / 8)} by default, as ties go to the even"
        f" neighbour, and to {int(cents / 8 + 0.5)} with ROUND_HALF_UP."
        for cents in range(4, 400, 8)
    )
