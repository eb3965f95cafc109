"""Machines outside production that cost as much at weekends as on working days."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import partial
from statistics import median

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.analysis.savings.commitments import Commitment, read_commitments
from billing_assets.analysis.savings.machines import Machines, one_of, read_machines
from billing_assets.analysis.savings.saving import WEEK, Candidate, Daily, Days, Saving, last_weeks, monthly, part
from billing_assets.analysis.seasonality import is_weekend
from billing_assets.analysis.shares import added
from billing_assets.core.cost_model import BY_APP_SERVICE
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader

_WEEKEND_DAYS = 2
_LONGEST_CYCLE = 31
_FEWEST_WEEKENDS, _MOST_WEEKS = 2, 4
_NEARLY_AS_MUCH, _FAR_MORE = Decimal("0.85"), Decimal("1.5")


def find(reader: Reader, project: Project, window: Window) -> Iterator[Candidate]:
    where = one_of(reader.dialect, "env", project.settings.savings.non_production)
    found = read_machines(reader, window, ("vendor", "vendor_service", "env", "project"), where)
    top_ups = _read_top_ups(reader, project, window) if found else {}
    commitments = read_commitments(reader, project, window)
    for machines in found:
        names, paid = machines.names, machines.paid
        place = f" ({names['project']})" if names["project"] else ""
        subject = f"{names['vendor']} {names['vendor_service']} in {names['env']}{place}"
        advice = partial(advise, paid, top_ups.get(names["vendor"], ()))
        explains = partial(_runs_less, machines, commitments)
        yield Candidate(subject, names["vendor"], {machines.part: paid}, advice, explains, origins=machines.origins)


def _runs_less(machines: Machines, commitments: Sequence[Commitment], before: Days, after: Days) -> bool:
    """Usage that went under a commitment is still running. A commitment's price is at least a quarter of on-demand."""
    covered, paid = added(each.use_in([part(**machines.names)]) for each in commitments), machines.paid
    return 4 * (monthly(covered, after) - monthly(covered, before)) < monthly(paid, before) - monthly(paid, after)


def advise(cost: Daily, top_ups: Iterable[date], days: Days) -> Saving | None:
    """Less usage saves nothing while the vendor tops the bill up to a plan's minimum."""
    if any(day in Window.ending(days[-1], _LONGEST_CYCLE) for day in top_ups):
        return None
    days = last_weeks(days, _MOST_WEEKS)
    off = [cost.get(day, ZERO) for day in days if is_weekend(day)]
    on = [cost.get(day, ZERO) for day in days if not is_weekend(day)]
    if len(off) < _FEWEST_WEEKENDS * _WEEKEND_DAYS or not on:
        return None
    weekend, weekday = median(off), median(on)
    # It may have been switched off last weekend. And what costs far more at weekends has work to do then.
    least = min(weekend, *off[-_WEEKEND_DAYS:])
    if not weekday or least < _NEARLY_AS_MUCH * weekday or weekend > _FAR_MORE * weekday:
        return None
    return Saving(
        "switch off at weekends",
        weekend * _WEEKEND_DAYS * DAYS_A_MONTH / WEEK,
        f"Its running time cost {dollars(weekend)} a day at weekends and {dollars(weekday)} on working days, "
        f"over {len(days) // WEEK} weeks.",
        "Nobody needs it on Saturdays and Sundays. Storage and fees go on, and nights would save more.",
        "Stop it, or scale it to zero, on a schedule from Friday night to Monday morning.",
    )


def _read_top_ups(reader: Reader, project: Project, window: Window) -> dict[str, list[date]]:
    if not (sources := [source.name for source in project.sources if source.fee_tops_up]):
        return {}
    rows = reader.query(
        f"select vendor, array_agg(distinct usage_date) as days from {reader.table(BY_APP_SERVICE.name, window)} "
        f"where {within('usage_date', window)} and {one_of(reader.dialect, 'source', sources)} "
        "and charge_category = 'fee' and underlying_cost_usd > 0 group by vendor"
    )
    return {row["vendor"]: row["days"] for row in rows}
