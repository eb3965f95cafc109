"""`/llm`: what language models cost, and whether caching their prompts pays."""

from dataclasses import replace
from typing import Any

from billing_assets.core.notes import CacheAdvice
from billing_assets.reports import llm
from billing_assets.reports.report import Section
from billing_assets.web.questions import MeasuredQuestion
from billing_assets.web.reading import Reading
from billing_assets.web.view import View


def gather(reading: Reading, question: MeasuredQuestion) -> dict[str, Any]:
    report = llm.build(*reading.basis, question.measure)
    rows = report.rows
    on_caches = [note for note in report.notes if isinstance(note, CacheAdvice)]
    sections = [_model_first(section) if section.key == "by_model" else section for section in report.sections]
    return {
        "llm": replace(report, sections=sections, notes=[note for note in report.notes if note not in on_caches]),
        "view": View.of(question.measure, rows["detail"]),
        "total": next(iter(rows["total"]), None),
        "on_caches": on_caches,
    }


def _model_first(section: Section) -> Section:
    """A row's bar follows its first column."""
    return replace(section, columns=sorted(section.columns, key=lambda column: column.key != "model"))
