"""`/margin`: what each merchant earns after the cost of serving it."""

from dataclasses import replace
from typing import Any

from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.notes import MonthRemark
from billing_assets.reports import margin
from billing_assets.reports.margin.standing import LOSES
from billing_assets.reports.report import Section
from billing_assets.web.margin_chart import by_merchant
from billing_assets.web.questions import link
from billing_assets.web.reading import Reading
from billing_assets.web.report_questions import MarginMonthQuestion
from billing_assets.web.view import View

_EARLIER_DAYS = 300
_TITLES = {"lowest": "Lowest margins", "unmatched": "Cost and no revenue, or the reverse"}


def gather(reading: Reading, question: MarginMonthQuestion) -> dict[str, Any]:
    report, month = margin.of_one_month(*reading.basis, question.month)
    rows = report.rows
    remarks = dict(note.split(": ", 1) for note in report.notes if isinstance(note, MonthRemark))
    notes = [note for note in report.notes if not isinstance(note, MonthRemark)]
    return {
        "margin": replace(report, sections=list(map(_for_page, report.sections)), notes=notes),
        "view": View(Counting.UNDERLYING),
        "has_revenue": reading.project.settings.revenue is not None,
        "month": next((row for row in rows["months"] if row["month"] == month), None),
        "remarks": {name: text[0].upper() + text[1:] for name, text in remarks.items()},
        "chart": by_merchant(rows["ranked"]) if rows["ranked"] else None,
        "month_href": lambda row: link("/margin", question.parameters, {"month": row["month"]}),
        "earlier": (Window.ending(report.window.start, _EARLIER_DAYS) & reading.project.history).start,
        "loses": LOSES,
    }


def _for_page(section: Section) -> Section:
    """A page has the room that a terminal lacks to put the estimated part beside each cost."""
    keys = [column.key for column in section.columns]
    if "estimated_underlying_usd" not in keys:
        return section
    columns = list(section.columns)
    estimate = columns.pop(keys.index("estimated_underlying_usd"))
    columns.insert(keys.index("underlying_cost_usd") + 1, replace(estimate, label="Estimated part", in_table=True))
    return replace(section, columns=columns, title=_TITLES.get(section.key, section.title))
