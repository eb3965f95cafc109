"""Cost that lacks an env or an app. Shares are by `absolute_cost_usd`, so no credit or prepayment can hide a gap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from statistics import median

from billing_assets.config.attribution import UNATTRIBUTED
from billing_assets.core.cost_model import DETAIL
from billing_assets.core.days import Window, runs_of
from billing_assets.core.money import ZERO
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

LIMIT = Decimal("0.05")
ITEM_KEYS = ("vendor", "project", "service")
# A share that dips under the limit at weekends, or on the day of a large fee, is still the same breach.
_QUIET_DAYS = 7
_USUAL_DAYS = 14
_MOST_LABEL_SETS = 2000


@dataclass(frozen=True)
class DayCoverage:
    unattributed_usd: Decimal
    total_usd: Decimal
    is_settled: bool = True
    """False while a source is still delivering the day."""


def failing_days(days: Mapping[date, DayCoverage]) -> list[date]:
    """The days whose unattributed share reaches the limit.

    An unfinished day is measured against a usual day's total, or the first vendor to deliver would decide it.
    """
    failing = []
    settled: list[Decimal] = []
    for day, found in sorted(days.items()):
        total = found.total_usd
        if found.is_settled:
            settled.append(total)
        elif settled:
            total = max(total, median(settled[-_USUAL_DAYS:]))
        if found.unattributed_usd and found.unattributed_usd >= LIMIT * total:
            failing.append(day)
    return failing


def latest_breach(failing: list[date]) -> Window | None:
    return runs_of(failing, bridge=_QUIET_DAYS - 1)[-1] if failing else None


def share(unattributed: Decimal, total: Decimal) -> Decimal | None:
    return unattributed / total if total else None


def share_over(days: Mapping[date, DayCoverage], window: Window) -> Decimal | None:
    found = [days[day] for day in window if day in days]
    return share(sum((day.unattributed_usd for day in found), ZERO), sum((day.total_usd for day in found), ZERO))


def largest_unmatched(reader: Reader, window: Window, most: int, own_dimensions: Sequence[str] = ()) -> list[Row]:
    """The costliest services that lack an env or an app.

    `awaits_events` marks cost that a rule splits by events on a day without any. No new rule would help it.
    `size_usd` is the larger of two sums, since one sum of `absolute_cost_usd` holds a prepayment and its days too.
    """
    lacking = (f"count(case when {name} = @unset then 1 end) > 0 as lacks_{name}" for name in ("env", *own_dimensions))
    rows = reader.query(
        f"""
        select
            vendor, project, vendor_service as service,
            attribution_method = 'no_events' and env != @unset as awaits_events,
            {", ".join(lacking)},
            count(case when app = @unset and attribution_method != 'no_events' then 1 end) > 0 as lacks_app,
            greatest(sum(absolute_gross_usd), abs(sum(underlying_cost_usd))) as size_usd,
            sum(absolute_gross_usd) as gross_usd,
            sum(cost_usd) as net_usd,
            sum(underlying_cost_usd) as underlying_cost_usd
        from {reader.table("billing_marts.daily_cost_detail", window)}
        where {within("usage_date", window)} and @unset in (env, app)
        group by 1, 2, 3, 4
        order by size_usd desc, net_usd, 1, 2, 3, 4
        limit {most}
        """,
        unset=UNATTRIBUTED,
    )
    for row in rows:
        lacks = [name for name in ("env", "app") if row[f"lacks_{name}"]]
        row["lacks"] = " and ".join(lacks) or "events to split by"
    return [row for row in rows if row["size_usd"] or row["net_usd"]]


def cost_by_labels(reader: Reader, window: Window, items: Sequence[Row]) -> list[Row]:
    """The unmatched cost of these items by their labels and the vendor's environment."""
    services = {f"service_{n}": name for n, name in enumerate({item["service"] or "" for item in items})}
    return reader.query(
        f"""
        select
            vendor, project, vendor_service as service, environment, labels, project_labels,
            sum(absolute_cost_usd) as absolute_cost_usd
        from {reader.table(DETAIL.name, window)}
        where {within("usage_date", window)} and @unset in (env, app)
            and coalesce(vendor_service, '') in (@{", @".join(services)})
        group by 1, 2, 3, 4, 5, 6
        order by 7 desc, 1, 2, 3, 4, 5, 6
        limit {_MOST_LABEL_SETS}
        """,
        unset=UNATTRIBUTED,
        **services,
    )


def item_name(item: Row) -> str:
    return " / ".join(item[key] for key in ITEM_KEYS if item[key])
