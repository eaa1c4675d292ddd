"""Bring the gettext template and catalogues up to date with the source, and compile them.

Run it after changing any words that editors show, fill in the empty `msgstr`s, and run it again.
"""

import ast
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from ctx_sidecar.core.remedies import ANY_AGENT
from ctx_sidecar.core.text.wording import plural_forms
from ctx_sidecar.kernels import all_kernels
from ctx_sidecar.locales import DOMAIN, FOLDER

PACKAGE = FOLDER.parent
TEMPLATE = FOLDER / f"{DOMAIN}.pot"

# Which arguments of which functions.
_MESSAGES = {"tr": slice(1), "marked": slice(1), "trn": slice(2)}
_NOUNS = {"plural": slice(1, 2), "countable": slice(1)}
# The command line is in English, and so is the report that it exports.
_ENGLISH = (PACKAGE / "cli", PACKAGE / "analysis" / "handout")

_Id = str | tuple[str, ...]


def messages() -> Iterator[_Id]:
    for path in sorted(PACKAGE.rglob("*.py"), key=Path.as_posix):
        if not any(map(path.is_relative_to, _ENGLISH)):
            yield from _literals(path, _MESSAGES)
            yield from (plural_forms(str(noun)) for noun in _literals(path, _NOUNS))
    for remedies in [ANY_AGENT, *(kernel.remedies() for kernel in all_kernels())]:
        yield from remedies.steps().values()


def generated() -> dict[Path, bytes]:
    template = Catalog(project="ctx-sidecar")
    for message in messages():
        template.add(message)
    files = {TEMPLATE: _as_po(template, omit_header=True)}
    for path in FOLDER.glob(f"*/LC_MESSAGES/{DOMAIN}.po"):
        catalogue = read_po(BytesIO(path.read_bytes()), abort_invalid=True)
        catalogue.update(template, no_fuzzy_matching=True, update_creation_date=False)
        compiled = BytesIO()
        write_mo(compiled, catalogue)
        files |= {path: _as_po(catalogue), path.with_suffix(".mo"): compiled.getvalue()}
    return files


def _literals(path: Path, places: Mapping[str, slice]) -> Iterator[_Id]:
    """Babel's own extractor looks into f-strings only from Python 3.12 on."""
    calls = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        arguments = call.args[places.get(ast.unparse(call.func), slice(0))]
        texts = tuple(str(each.value) for each in arguments if isinstance(each, ast.Constant))
        if texts:
            yield texts if len(texts) > 1 else texts[0]


def _as_po(catalogue: Catalog, omit_header: bool = False) -> bytes:
    written = BytesIO()
    write_po(written, catalogue, width=0, omit_header=omit_header, ignore_obsolete=True)
    return written.getvalue()


if __name__ == "__main__":
    for target, content in generated().items():
        target.write_bytes(content)
