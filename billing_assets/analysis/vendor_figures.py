"""Our totals beside the ones that vendors give for a whole month or cycle."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from billing_assets.analysis.completeness.days import SourceDay, cost_days, total_status
from billing_assets.analysis.duplicates.record import read_copies
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.loads import VENDOR_FIGURES

_TOLERANCE = Decimal("0.10")
_SMALLEST_GAP = {"total_usd": Decimal(1), "usage_usd": Decimal(1), "quantity": Decimal(1000)}


@dataclass(frozen=True)
class Comparison:
    source: str
    vendor: str
    period: Window
    measure: str
    origin: str
    theirs: Decimal
    as_of: date
    ours: Decimal
    """Through `as_of`, since a figure fetched during its period covers no more."""
    rows: list[Row]
    """Our cost in the period, by day and kind of charge."""
    days: list[SourceDay]

    @property
    def gap(self) -> Decimal | None:
        return None if total_status(self.days) == "incomplete" else self.ours - self.theirs

    @property
    def disagrees(self) -> bool:
        """Whether the gap is too large. Cycles need not start at midnight, so a day's cost at each end is allowed."""
        day = self.ours / max(len({each.usage_date for each in self.days if each.usage_date <= self.as_of}), 1)
        allowed = max(abs(self.theirs) * _TOLERANCE + 2 * abs(day), _SMALLEST_GAP[self.measure])
        return self.gap is not None and abs(self.gap) > allowed

    def __str__(self) -> str:
        show = "{:,.0f}".format if self.measure == "quantity" else dollars
        theirs = f"{self.source} gives {show(self.theirs)} ({self.origin})"
        return f"For {self.period} {theirs}, and we have {show(self.ours)}."


def held_to_figures(comparisons: Iterable[Comparison]) -> dict[tuple[str, str], Decimal]:
    """By vendor and month, the cost that was compared with some figure in dollars. No row counts twice."""
    rows = {
        (each.vendor, row["usage_date"], each.source, row["charge_category"]): _counted(row, each.measure, each.as_of)
        for each in sorted(comparisons, key=lambda each: each.measure == "total_usd")
        if each.measure != "quantity" and each.gap is not None
        for row in each.rows
    }
    held: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    for (vendor, day, *_), cost in rows.items():
        held[vendor, f"{day:%Y-%m}"] += cost
    return dict(held)


def compare_figures(reader: Reader, project: Project, window: Window) -> list[Comparison]:
    """The newest figure of each period that overlaps the window. One dated ahead was fetched under a wrong clock."""
    names = {source.name for source in project.sources}
    figures = reader.query(
        f"select {', '.join(VENDOR_FIGURES.columns)} from {reader.table(VENDOR_FIGURES)} "
        "where period_end > @first_day and period_start <= @last_day qualify row_number() over "
        "(partition by source, period_start, measure order by fetched_at > @now, fetched_at desc, amount desc) = 1 "
        "order by vendor, source, period_start",
        first_day=window.start,
        last_day=window.last,
        now=project.clock(),
    )
    # A copy has no cost under its own name. The source that has it is held to the same figure.
    copies = read_copies(reader, project) if figures else set()
    figures = [
        figure
        for figure in figures
        if figure["source"] in names
        and copies.isdisjoint(
            (figure["source"], figure["vendor"], day) for day in Window(figure["period_start"], figure["period_end"])
        )
    ]
    if not figures:
        return []
    span = Window(min(f["period_start"] for f in figures), max(f["period_end"] for f in figures)) & project.history
    costs = reader.query(
        "select source, usage_date, charge_category, sum(usage_amount) as usage_amount, sum(cost_usd) as cost_usd, "
        "sum(gross_cost_usd) as gross_cost_usd, sum(estimated_cost_usd) as estimated_cost_usd "
        f"from {reader.table('billing_marts.daily_cost_detail', span)} where {within('usage_date', span)} "
        f"and source in ({', '.join(sorted({reader.dialect.text(f['source']) for f in figures}))}) group by 1, 2, 3"
    )
    days = cost_days(reader, project, span)
    return [_compare(figure, costs, days) for figure in figures]


def _counted(row: Row, measure: str, as_of: date) -> Decimal:
    """The part of our row that the vendor's figure should hold."""
    if row["usage_date"] > as_of or (measure != "total_usd" and row["charge_category"] != "usage"):
        return ZERO
    # A vendor's own total cannot hold a fee that we only estimate, such as GitHub's seats.
    estimated_fee: Decimal = row["estimated_cost_usd"] if row["charge_category"] == "fee" else ZERO
    return (row["usage_amount" if measure == "quantity" else "cost_usd"] or ZERO) - estimated_fee


def _compare(figure: Row, costs: list[Row], days: list[SourceDay]) -> Comparison:
    source, vendor, measure = figure["source"], figure["vendor"], figure["measure"]
    period = Window(figure["period_start"], figure["period_end"])
    as_of = min(figure["fetched_at"].date(), period.last)
    rows = [row for row in costs if row["source"] == source and row["usage_date"] in period]
    behind = [day for day in days if day.source == source and day.usage_date in period]
    # The period may begin before start_date, and those days are unknown too.
    expected = {day.usage_date for day in behind}
    before = [day for day in period if day <= as_of and day not in expected]
    behind += [SourceDay(day, source, vendor, "cost", "missing") for day in before]
    ours = sum((_counted(row, measure, as_of) for row in rows), ZERO)
    return Comparison(source, vendor, period, measure, figure["origin"], figure["amount"], as_of, ours, rows, behind)
