"""What each losing merchant's cost is made of: its part of each driver's events, times what that driver costs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from operator import mul
from typing import Any

from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, stored
from billing_assets.reports.margin.months import Month
from billing_assets.reports.margin.standing import LOSES
from billing_assets.reports.report import Column, Section
from billing_assets.warehouse.dialect import day_literal, within
from billing_assets.warehouse.interface import Reader, Row

_NAMED = 3
COLUMNS = (
    Column("month", "Month"),
    Column("merchant_id", "Merchant"),
    Column("vendor", "Vendor", blank="the rest"),
    Column("service", "Service", nullable=True),
    Column("underlying_cost_usd", "Cost", "money"),
    Column("share", "Share", "share", nullable=True),
    Column("metric", "Shared by", nullable=True),
)

_Part = tuple[str, str, str]
"""A vendor, a service and the metric that drives them."""


def cost_of_losers(reader: Reader, months: Sequence[Month], merchants: Sequence[Mapping[str, Any]]) -> Section:
    rows: list[Row] = []
    for month in months:
        if losers := [each for each in merchants if each["month"] == month.name and each["standing"] == LOSES]:
            parts = _read_parts(reader, month.counted, [each["merchant_id"] for each in losers])
            rows += [row for each in losers for row in _largest(each, parts[each["merchant_id"]])]
    return Section(
        "losers_cost", "What the losers' cost is made of", COLUMNS, rows, "No merchant is known to lose money."
    )


def _read_parts(reader: Reader, counted: Sequence[date], ids: Sequence[str]) -> dict[str, dict[_Part, Decimal]]:
    """Costs and shares are lists with a place for each day, so that a part is one sum of products."""
    days = Window.spanning(counted)
    places = {day: place for place, day in enumerate(counted)}
    are_counted = f"{within('usage_date', days)} and usage_date in ({', '.join(map(day_literal, counted))})"
    costs: dict[str, dict[_Part, list[Decimal]]] = defaultdict(lambda: defaultdict(lambda: [ZERO] * len(counted)))
    for row in reader.query(
        "select usage_date, metric, vendor, service, underlying_cost_usd "
        f"from {reader.table('billing_marts.daily_serving_costs', days)} where {are_counted}"
    ):
        part = row["vendor"], row["service"] or "", row["metric"]
        costs[row["metric"]][part][places[row["usage_date"]]] += row["underlying_cost_usd"]
    shares: dict[tuple[str, str], list[Decimal]] = defaultdict(lambda: [ZERO] * len(counted))
    for row in reader.query(
        "select usage_date, metric, merchant_id, events, all_events "
        f"from {reader.table('billing_marts.daily_serving_cost_by_merchant', days)} "
        f"where {are_counted} and merchant_id in ({', '.join(map(reader.dialect.text, ids))})"
    ):
        share = Decimal(row["events"]) / row["all_events"]
        shares[row["merchant_id"], row["metric"]][places[row["usage_date"]]] += share
    parts: dict[str, dict[_Part, Decimal]] = defaultdict(dict)
    for (merchant, metric), own in shares.items():
        parts[merchant] |= {part: stored(sum(map(mul, own, each), ZERO)) for part, each in costs[metric].items()}
    return parts


def _largest(merchant: Mapping[str, Any], parts: Mapping[_Part, Decimal]) -> Iterator[Row]:
    """They sum to the merchant's cost exactly: the last takes what is left."""
    whole = merchant["underlying_cost_usd"]
    ranked = sorted((part for part in parts if parts[part]), key=lambda part: (-parts[part], part))
    shown: list[tuple[str | None, ...]] = [*ranked] if len(ranked) <= _NAMED + 1 else [*ranked[:_NAMED], (None,) * 3]
    amounts = [parts[part] for part in ranked[: len(shown) - 1]]
    for (vendor, service, metric), amount in zip(shown, [*amounts, whole - sum(amounts, ZERO)], strict=False):
        yield {
            **{key: merchant[key] for key in ("month", "merchant_id")},
            **{"vendor": vendor, "service": service, "metric": metric},
            **{"underlying_cost_usd": amount, "share": amount / whole if whole > 0 else None},
        }
