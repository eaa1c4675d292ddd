"""A handout as Markdown, for a pull request, an issue or a chat."""

from collections.abc import Iterable, Iterator

from ctx_sidecar.analysis.handout import Handout
from ctx_sidecar.analysis.markdown import escaped, fenced
from ctx_sidecar.core.text.wording import percent, plural
from ctx_sidecar.protocol.panel import Row

_INDENT = "&emsp;"


def markdown(report: Handout, most_rows: int) -> str:
    """`most_rows` bounds the sources under each heading of the table, and the largest parts."""
    return "\n\n".join(_blocks(report, most_rows)) + "\n"


def _blocks(report: Handout, most_rows: int) -> Iterator[str]:
    yield "# Context report"
    yield f"**{escaped(report.column.summary)}**"
    yield "\n".join(f"- {label}: {escaped(value)}" for label, value in report.facts)
    if report.lead:
        yield from ("## What fills it", _bullets(report.lead))
    if report.advice:
        yield "## Findings"
    for number, advice in enumerate(report.advice, start=1):
        title, evidence, step = map(escaped, (advice.title.strip(), advice.evidence, advice.step))
        yield f"{number}. **{title}.** {evidence} {step}"
    yield from ("## Breakdown", _table("Source", _sources(report.rows, most_rows)))
    parts = sorted(_parts(report.rows), key=lambda row: -_tokens(row))[:most_rows]
    if parts:
        yield from ("## Largest parts", _table("Part", (_line(escaped(row.label), row) for row in parts)))
    if report.chart:
        yield "## Timeline"
        if report.chart.plot:
            yield "\n".join(fenced(report.chart.plot))
        yield _bullets(report.chart.summary)
    if report.notices:
        yield from ("## Not known", _bullets(report.notices))
    yield escaped(report.footer)


def _sources(rows: list[Row], most: int) -> Iterator[str]:
    for row in rows:
        yield _line(f"**{escaped(row.label.strip())}**", row)
        for child in row.children[:most]:
            yield _line(_INDENT + escaped(child.label), child)
        if rest := row.children[most:]:
            yield f"| {_INDENT}{plural(len(rest), 'smaller one')} | {_sum(rest)} | | |"


def _parts(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        if row.children:
            yield from _parts(row.children)
        elif _tokens(row) and not row.id.startswith("unattributed"):
            yield row


def _table(heading: str, lines: Iterable[str]) -> str:
    return "\n".join([f"| {heading} | Tokens | Share | |", "| --- | ---: | ---: | --- |", *lines])


def _line(name: str, row: Row) -> str:
    cell = row.cells[0]
    share = percent(cell.share) if cell and cell.share is not None else ""
    return f"| {name} | {escaped(cell.text) if cell else ''} | {escaped(share)} | {escaped(row.note)} |"


def _tokens(row: Row) -> int:
    return (row.cells[0] and row.cells[0].tokens) or 0


def _sum(rows: list[Row]) -> str:
    is_rough = any(cell and cell.precision != "tokenizer" for row in rows for cell in row.cells)
    return escaped(f"{'~' * is_rough}{sum(map(_tokens, rows)):,}")


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {escaped(line.strip())}" for line in lines)
