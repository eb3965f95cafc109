"""A report as GitHub's Markdown. Outside text goes in code spans, where it can neither format nor mention."""

import re
from collections.abc import Iterable
from typing import Any

from billing_assets.reports.measures import for_people
from billing_assets.reports.report import Column, Report, Section


def markdown(report: Report) -> str:
    notes = [re.sub(r"[\\`*_<>\[\]$@&~]", r"\\\g<0>", " ".join(note.split())) for note in report.notes]
    return "\n\n".join([*(_section(for_people(section)) for section in report.sections), *notes])


def _section(section: Section) -> str:
    if not section.rows:
        return f"### {section.title}\n\n{section.empty}"
    columns = section.columns
    lines = [
        _line(column.label for column in columns),
        _line("---" if column.kind == "text" else "---:" for column in columns),
        *(_line(_cell(column, column.value_in(row)) for column in columns) for row in section.rows),
    ]
    return f"### {section.title}\n\n" + "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(column: Column, value: Any) -> str:
    text = " ".join(column.show(value).split())
    if column.kind != "text" or not text:
        return text
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}".replace("|", r"\|")
