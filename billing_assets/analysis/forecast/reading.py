"""The forecaster's series, from the marts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from billing_assets.analysis.attribution.matching import match_sql
from billing_assets.analysis.completeness.days import SourceDay, cost_days
from billing_assets.analysis.forecast.fees import Fee
from billing_assets.analysis.forecast.month import Costs, Forecast, forecast_month
from billing_assets.config.attribution import AttributedMatch
from billing_assets.connector.source import Source
from billing_assets.core.cost_model import smallest_table
from billing_assets.core.days import DAY, Window, midnight
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row


@dataclass(frozen=True)
class FeedCosts:
    source: Source
    vendor: str
    costs: Costs
    has_rows: bool

    def is_expected_in(self, as_of: date) -> bool:
        return bool(self.costs.lifetime & Window.inclusive(as_of.replace(day=1), as_of))

    def forecast(self, as_of: date) -> Forecast:
        # What was due when the day began, so that a row does not depend on when it is built.
        return forecast_month(self.costs, as_of, min(self.source.due_through(midnight(as_of)), as_of))


def read_costs(
    reader: Reader, project: Project, window: Window, matches: Sequence[AttributedMatch]
) -> list[list[FeedCosts]]:
    """For each match, the cost that it picks from each feed. One query serves them all."""
    sums = [
        f"sum(case when {match_sql(reader.dialect, each)} then cost_usd end) as m{n}" for n, each in enumerate(matches)
    ]
    table = smallest_table(name for match in matches for name in match.column_names())
    rows: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in reader.query(
        f"select usage_date, source, vendor, service, charge_category, cost_basis, {', '.join(sums)} "
        f"from {reader.table(table)} where {within('usage_date', window)} "
        "group by 1, 2, 3, 4, 5, 6 order by 1, 2, 3, 4, 5, 6"
    ):
        rows[row["source"], row["vendor"]].append(row)
    feeds: dict[tuple[str, str], list[SourceDay]] = defaultdict(list)
    for day in cost_days(reader, project, window):
        feeds[day.source, day.vendor].append(day)
    sources = {source.name: source for source in project.sources}
    return [
        [_feed_costs(sources[key[0]], days, rows[key], f"m{n}", window) for key, days in feeds.items()]
        for n in range(len(matches))
    ]


def _feed_costs(
    source: Source, days: Sequence[SourceDay], rows: Sequence[Row], column: str, window: Window
) -> FeedCosts:
    usage = {day.usage_date: ZERO for day in days if day.is_delivered}
    fees: dict[tuple[str, str], dict[date, Decimal]] = defaultdict(dict)
    one_offs: dict[date, Decimal] = {}
    estimated: dict[date, Decimal] = {}
    rows = [row for row in rows if row[column] is not None]
    for row in rows:
        day, category, is_estimate = row["usage_date"], row["charge_category"], row["cost_basis"] == "estimated"
        if category in ("fee", "tax"):
            stream = fees[category, row["service"]]
        else:
            stream = one_offs if category == "adjustment" or day not in usage else usage
        for amounts in (stream, estimated) if is_estimate else (stream,):
            amounts[day] = amounts.get(day, ZERO) + row[column]
    # The days of a month before start_date were never loaded, but they were not free.
    first = days[0].usage_date if days[0].usage_date > window.start else source.since or date.min
    costs = Costs(
        usage,
        unfinished={day.usage_date for day in days if day.status == "unfinished"},
        fees=[Fee(amounts, is_spread=source.is_typed_in) for amounts in fees.values()],
        without_fees={day.usage_date for day in days if day.lacks_fees},
        one_offs=one_offs,
        estimated=estimated,
        lifetime=Window(first, source.until + DAY if source.until else date.max),
    )
    return FeedCosts(source, days[0].vendor, costs, bool(rows))
