"""`/attribution`: the cost that no rule has placed, and rules that would."""

from dataclasses import replace
from typing import Any

from billing_assets.analysis.attribution.coverage import LIMIT
from billing_assets.core.cost_model import Counting
from billing_assets.core.notes import SuggestedRules
from billing_assets.reports import coverage
from billing_assets.web.questions import MeasuredQuestion
from billing_assets.web.reading import Reading
from billing_assets.web.view import View

MEASURES = (Counting.UNDERLYING, Counting.BILLED)


def gather(reading: Reading, question: MeasuredQuestion) -> dict[str, Any]:
    report = coverage.build(*reading.basis)
    rows = report.rows
    rules = next((note for note in report.notes if isinstance(note, SuggestedRules)), None)
    return {
        "coverage": replace(report, notes=[note for note in report.notes if note != rules]),
        "view": View.of(question.measure if question.measure in MEASURES else None, rows["vendors"]),
        "total": next(iter(rows["total"]), None),
        "rules": rules,
        "has_rules": bool(reading.project.settings.rules),
        "target_share": LIMIT,
    }
