"""Where a budget stands, and what to say about it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Literal

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.alerts.outbox import Alert
from billing_assets.analysis.forecast.charges import Charges
from billing_assets.analysis.forecast.incidents import assumption, began_on, is_assumed, lasting_incidents
from billing_assets.analysis.forecast.month import Forecast, add_up
from billing_assets.analysis.forecast.reading import Basis
from billing_assets.analysis.forecast.vendor import VendorForecast
from billing_assets.config.attribution import Budget
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.money import HALF_A_CENT, ZERO, dollars
from billing_assets.warehouse.interface import Row

_FEWEST_DAYS_TO_WARN = 3

Status = Literal["ok", "incomplete", "forecast_over", "over", "unknown"]


def budget_status(limit: Decimal, spent: Decimal | None, likely: Decimal | None, missing_days: int) -> Status:
    too_much = limit + HALF_A_CENT  # Any less would read as $1,500.00 passing $1,500.00.
    if (spent or ZERO) >= too_much:
        return "over"
    if likely is None:
        return "unknown"
    if likely >= too_much:
        return "forecast_over"
    return "incomplete" if missing_days else "ok"


@dataclass(frozen=True)
class Standing:
    name: str
    monthly_usd: Decimal
    as_of: date
    forecasts: Mapping[Counting, Forecast]
    chosen: Counting | None = None
    caveat: str | None = None
    lag_days: int = 0
    """Of the slowest source that it counts."""

    @property
    def measure(self) -> Counting:
        """Billed cost is silent while credits pay, and jumps with a yearly prepayment."""
        return self.chosen or Counting.UNDERLYING

    @property
    def forecast(self) -> Forecast:
        return self.forecasts[self.measure]

    @property
    def status(self) -> Status:
        return self.status_in(self.measure)

    def status_in(self, measure: Counting) -> Status:
        found = self.forecasts[measure]
        likely = found.outlook.likely if found.outlook else None
        return budget_status(self.monthly_usd, found.month_to_date, likely, len(found.missing))

    @property
    def title(self) -> str:
        state = {"over": "has passed", "forecast_over": "is on course to pass", "ok": "is within"}
        state["incomplete"] = "lacks some of the cost to set against"
        budget = f"its {dollars(self.monthly_usd)} budget for {self.as_of:%Y-%m}"
        return f"{self.name} {state.get(self.status, 'has no data to set against')} {budget}"

    def alert(self) -> Alert | None:
        """The alert that is due, if any."""
        forecast, outlook = self.forecast, self.forecast.outlook
        if self.status != "over" and (self.status != "forecast_over" or forecast.history_days < _FEWEST_DAYS_TO_WARN):
            return None
        other = Counting.UNDERLYING if self.measure is Counting.BILLED else Counting.BILLED
        beside = _in_brief(self.forecasts[other], self.as_of)
        differs = beside != _in_brief(forecast, self.as_of)
        estimated = f", of which {dollars(forecast.estimated)} is estimated" if forecast.estimated else ""
        spent = f"{self.measure.capitalize()} cost" if differs else "Spent"
        lines = [f"{spent} through {self.as_of}: {dollars(forecast.month_to_date)}{estimated}."]
        if forecast.month_to_date is None:
            lines = ["No day of the month has arrived yet, so this rests on the weeks before."]
        if outlook and not _is_settled(forecast, self.as_of):
            lines.append(f"Forecast: {dollars(outlook.likely)} ({dollars(outlook.low)} to {dollars(outlook.high)}).")
        if self.caveat:
            lines.append(self.caveat)
        if differs:
            lines.append(f"{other.capitalize()} cost: {beside}.")
        if forecast.missing:
            lines.append(f"Incomplete: {len(forecast.missing)} of the month's days lack data from a source.")
        return Alert(self.key(self.status), self.title, tuple(lines), "/")

    def key(self, status: Status) -> str:
        """It holds the limit, so a budget raised in mid-month can alert again."""
        limit = f"{self.monthly_usd.normalize():f}{f' {self.chosen}' if self.chosen else ''}"
        return f"budget:{self.name}:{self.as_of:%Y-%m}:{limit}:{status}"


def standings_on(
    as_of: date, today: date, budgets: Sequence[Budget], basis: Basis, incidents: Iterable[Incident]
) -> Iterator[Standing]:
    """`basis` was read for these budgets' matches."""
    lasting = lasting_incidents(incidents, as_of)
    vendors = {name: basis.vendor(name, as_of) for name in basis.vendors}
    calm = {name: basis.vendor(name, as_of, began_on(found)) for name, found in lasting.items()}
    rest = Window(as_of, Window.month_of(as_of).end)
    for budget, feeds in zip(budgets, basis.matched, strict=True):
        # A budget that matches nothing has spent $0 of what was delivered, if any source could deliver for it.
        feeds = [feed for feed in feeds if budget.match.may_match_feed(feed.source, feed.vendor)]
        counted = [feed for feed in feeds if _counts(feed)] or feeds
        lag = max(((as_of - feed.due_through(as_of)).days - 1 for feed in counted), default=0)
        # The last days of a month that is over have fallen due since.
        counted = [replace(feed, due_through=partial(min, feed.due_through(today))) for feed in counted]
        expected = _by_vendor(vendors, counted)
        standing = Standing(budget.name, budget.monthly_usd, as_of, _sum(expected), budget.measure, lag_days=lag)
        without = {
            name: found
            for name, found in _by_vendor(calm, counted).items()
            if is_assumed(lasting[name], rest, expected[name][Counting.UNDERLYING], found[Counting.UNDERLYING])
        }
        if without and (outlook := _sum(expected | without)[standing.measure].outlook):
            assumed = assumption([each for name in without for each in lasting[name]])
            standing = replace(standing, caveat=f"This assumes that {assumed}. Otherwise: {dollars(outlook.likely)}.")
        yield standing


def was_in_force(standing: Standing, statuses: Sequence[Row], measures: Sequence[Row]) -> bool:
    """Whether a month that is over had this budget, by its last stored rows. If it has none, any may have been."""
    limits = {row["budget"]: row["monthly_usd"] for row in statuses}
    judged_by = {row["budget"]: row["measure"] for row in measures if row["is_judged"]}
    stored = limits.get(standing.name), judged_by.get(standing.name, standing.measure)
    return not statuses or stored == (standing.monthly_usd, standing.measure)


def _counts(feed: Charges) -> bool:
    """A feed that has delivered nothing leaves a budget incomplete."""
    has_bills = feed.bills and any(feed.bills.shares.values())
    return bool(feed.booked[Counting.BILLED] or feed.typed_fees or has_bills or not feed.days.usage)


def _by_vendor(vendors: Mapping[str, VendorForecast], feeds: Sequence[Charges]) -> dict[str, dict[Counting, Forecast]]:
    parts = {name: [feed for feed in feeds if feed.vendor == name] for name in vendors}
    return {name: vendors[name].forecast_part(own) for name, own in parts.items() if own}


def _sum(vendors: Mapping[str, Mapping[Counting, Forecast]]) -> dict[Counting, Forecast]:
    return {measure: add_up([each[measure] for each in vendors.values()]) for measure in Counting}


def _in_brief(forecast: Forecast, as_of: date) -> str:
    likely = forecast.outlook.likely if forecast.outlook else None
    if forecast.month_to_date is None:
        return f"forecast {dollars(likely)}"
    spent = dollars(forecast.month_to_date)
    return spent if _is_settled(forecast, as_of) else f"{spent} so far, forecast {dollars(likely)}"


def _is_settled(forecast: Forecast, as_of: date) -> bool:
    """The month is at its end, and nothing more is expected."""
    if not forecast.outlook or as_of != Window.month_of(as_of).last:
        return False
    return dollars(forecast.outlook.low) == dollars(forecast.outlook.high) == dollars(forecast.month_to_date)
