"""A handout as one page, which runs no script and loads nothing."""

import re
from collections.abc import Iterator
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from ctx_sidecar.analysis.handout import Handout
from ctx_sidecar.cli.export.chart import chart_figure, key_entry
from ctx_sidecar.cli.export.elements import tag
from ctx_sidecar.core.text.wording import percent
from ctx_sidecar.protocol.panel import Column, Row

_TITLE = "Context report"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
# The page goes to stdout, which may be a terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def html_page(report: Handout) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", _TITLE),
        tag("style", files(__package__).joinpath("page.css").read_text(encoding="utf-8")),
    )
    page = tag("html", head, tag("body", *_sections(report)), lang="en")
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _sections(report: Handout) -> Iterator[Element]:
    yield tag("h1", _TITLE)
    yield tag("dl", *(tag("div", tag("dt", label), tag("dd", value)) for label, value in report.facts))
    yield _gauge(report.column)
    if report.lead:
        yield _section("What fills it", _bullets(report.lead))
    if report.advice:
        findings = (
            tag("li", tag("strong", each.title), tag("p", each.evidence, class_="muted"), tag("p", each.step))
            for each in report.advice
        )
        yield _section("Findings", tag("ol", *findings))
    if report.chart:
        yield _section("Timeline", chart_figure(report.chart), _bullets(report.chart.summary))
    heading = tag("div", tag("span", "Name"), tag("span", "Tokens"), tag("span", "Share"), class_="row muted")
    yield _section("Breakdown", heading, *(_row(row, report.texts or {}) for row in report.rows))
    if report.notices:
        yield _section("Not known", _bullets(report.notices))
    yield tag("footer", report.footer, class_="muted")


def _gauge(column: Column) -> Element:
    segments = (tag("span", data_fill=each.id, style=f"flex:{1000 * each.share:.2f}") for each in column.bar)
    limit = column.limit
    key = (
        key_entry(each.id, f"{each.label} ", tag("span", each.text, class_="muted")) for each in column.bar
    )
    return tag(
        "section",
        tag("p", tag("strong", column.summary), class_="total"),
        tag(
            "div", *segments, None if limit else tag("span", "Window unknown", class_="beyond"), class_="bar"
        ),
        tag("p", limit.text, class_="limit", style=f"width:{limit.share:.2%}") if limit else None,
        tag("ul", *key, class_="key"),
    )


def _row(row: Row, texts: dict[str, str]) -> Element:
    cell = row.cells[0]
    cells = (
        tag("span", tag("bdi", row.label), " ", tag("small", row.note, class_="muted")),
        tag("span", cell.text if cell else "", title=cell.method if cell else ""),
        tag("span", percent(cell.share) if cell and cell.share is not None else ""),
    )
    inside = [_row(child, texts) for child in row.children]
    if row.part and (text := texts.get(row.part.part_id)):
        inside.append(tag("pre", _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))))
    if not inside:
        return tag("div", *cells, class_="row")
    folded = tag("details", tag("summary", *cells, class_="row"), *inside)
    # A page has no "more" row, so a long group would push all else out of sight.
    if row.is_open and any(child.children for child in row.children):
        folded.set("open", "")
    return folded


def _section(title: str, *content: Element) -> Element:
    return tag("section", tag("h2", title), *content)


def _bullets(lines: list[str]) -> Element:
    return tag("ul", *(tag("li", line) for line in lines))
