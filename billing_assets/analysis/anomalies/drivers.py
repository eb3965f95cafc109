"""The services, resources, queries and owners behind the detector's findings, read for all of them at once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import chain
from operator import itemgetter
from statistics import median
from typing import Any

from billing_assets.alerts.incidents.about import about_dimensions, mostly
from billing_assets.alerts.incidents.causes import is_bigquery
from billing_assets.alerts.incidents.incident import About, Incident
from billing_assets.analysis.anomalies.baseline import Baseline
from billing_assets.analysis.anomalies.demand import usual_days
from billing_assets.analysis.anomalies.doubt import is_lost
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode
from billing_assets.analysis.anomalies.judged import DAILY_USAGE, FEES
from billing_assets.analysis.anomalies.notices import Notice
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS, Series
from billing_assets.analysis.measures import PARTS, billed_beside_underlying
from billing_assets.analysis.query_costs.drivers import query_driver_lines
from billing_assets.core.cost_model import DETAIL, NO_SERVICE
from billing_assets.core.days import Window
from billing_assets.core.money import HALF_A_CENT, ZERO, dollars
from billing_assets.core.text import one_line
from billing_assets.project import Project
from billing_assets.warehouse.dialect import day_literal, within
from billing_assets.warehouse.interface import Reader, Row

ESTIMATED = "These figures are estimated from usage and list prices; they are not a bill."

_MOST_NAMED, _LONGEST_NAME = 3, 250
_LEAST_SHARE = Decimal("0.1")
_MOST_A_QUERY = 500
_SERVICE = f"coalesce(nullif(service, ''), '{NO_SERVICE}')"

Driver = tuple[str, Decimal, Decimal]
"""A name, its cost on the day and its usual cost."""


@dataclass(frozen=True)
class Drivers:
    lines: tuple[str, ...] = ()
    about: About = ()
    is_known: bool = True
    """False if the day that it reports, or all the usual days that this is set against, are unknown."""


@dataclass(frozen=True)
class Change:
    """The cost that a finding is about, on the day that it reports and on the days that this is set against."""

    place: About
    day: date
    usual_days: Sequence[date]
    excess: Decimal
    amounts: tuple[str, ...] = ("usage",)

    @classmethod
    def of(cls, series: Series | Incident, found: Episode | Notice) -> "Change":
        place = (("vendor", series.vendor), ("env", series.env or ""))
        part = tuple((name, value) for name, value in zip(("service", "app"), part_of(found), strict=True) if value)
        if isinstance(found, Episode):
            return cls(place + part, found.latest.day, usual_days(found, found.latest.day), found.latest.excess)
        amounts = ("fees",) if found.kind == "fee" else ("usage", "fees")
        return cls(place + part, found.found.day, (), found.found.excess, amounts)

    @classmethod
    def of_incident(cls, incident: Incident, days: list[AnomalousDay]) -> "Change":
        """The same that its alert was worded from, given its days out of band."""
        kind: Any = incident.kind
        if not incident.baseline:
            return cls.of(incident, Notice(kind, incident.service or "", days[-1]))
        baseline = Baseline.from_json(incident.baseline)
        return cls.of(incident, Episode(kind, baseline, days, service=incident.service, app=incident.app))

    @property
    def days(self) -> list[date]:
        return [*self.usual_days, self.day]


def part_of(found: Episode | Notice) -> tuple[str | None, str | None]:
    """The service and the app that a finding is limited to."""
    if isinstance(found, Episode):
        return found.service, found.app
    return None if found.kind == "new_vendor" else found.name, None


def find_drivers(
    reader: Reader, project: Project, findings: Sequence[tuple[Series, Episode | Notice]]
) -> list[Drivers]:
    """One for each finding, in their order."""
    changes = [Change.of(*each) for each in findings]
    dimensions = about_dimensions(project.settings)
    lines: dict[int, tuple[list[str], list[str]]] = {}
    about: dict[int, About] = {}
    in_bigquery: dict[int, date] = {}
    unknown: set[int] = set()
    for position, charges in _read(reader, changes, dimensions):
        change, (series, found) = changes[position], findings[position]
        moves = {name: _moves(charges, change, itemgetter(name)) for name in dimensions}
        sign = 1 if change.excess >= 0 else -1
        shares = {name: {value: sign * (cost - usual) for value, cost, usual in moves[name]} for name in dimensions}
        about[position] = mostly(shares | {name: {value: Decimal(1)} for name, value in change.place})
        if isinstance(found, Episode):
            # Where the usual days are no longer known, every resource would look new.
            usual = {*series.usage, *(row["usage_date"] for row in charges)}.intersection(change.usual_days)
            if usual <= {*series.partial} or is_lost(found.latest, found, series):
                unknown.add(position)
            named = [] if position in unknown else _driver_lines(charges, change, moves["service"])
            lines[position] = named, _measure_lines(charges, change.day)
            if sign > 0 and is_bigquery(series.vendor, [each[0] for each in _largest(moves["vendor_service"], change)]):
                in_bigquery[position] = found.days.start
    queries = query_driver_lines(reader, project, set(in_bigquery.values()))
    for position, day in in_bigquery.items():
        lines[position][0].extend(queries.get(day, ()))
    return [
        Drivers(tuple(chain(*lines.get(position, ()))), about[position], position not in unknown)
        for position in range(len(findings))
    ]


def resource_moves(reader: Reader, change: Change) -> list[Row]:
    """Each resource that moved the way of the whole, the largest first. A project stands in where none is named."""
    charges = _query(reader, [change], ("vendor", "env", "service", "app", "project"))
    named = {repr((row["resource_id"], row["service"])): row for row in charges}
    moves = _moves(charges, change, lambda row: repr((row["resource_id"], row["service"])))
    sign, rows = 1 if change.excess >= 0 else -1, []
    for key, cost, usual in sorted(moves, key=lambda each: -abs(each[1] - each[2])):
        resource, project, service = (named[key][name] for name in ("resource_id", "project", "service"))
        if sign * (cost - usual) >= HALF_A_CENT:
            dimension = None if not resource else "project" if resource == project else "resource_id"
            rows.append(
                {"resource": resource or None, "dimension": dimension, "service": service, "usage_date": change.day}
                | {"usual_usd": usual, "actual_usd": cost, "change_usd": cost - usual}
                | ({} if change.usual_days else {"usual_usd": None, "change_usd": None})
            )
    return rows


def daily_amounts(reader: Reader, project: Project, change: Change, window: Window) -> dict[date, Decimal]:
    """That cost as the detector counts it, on each day that has any."""
    amount = " + ".join({"usage": DAILY_USAGE, "fees": FEES}[name] for name in change.amounts)
    where = " and ".join(f"{_SERVICE if name == 'service' else name} = @{name}" for name, _ in change.place)
    typed_in = {source.name for source in project.sources if source.is_typed_in}
    amounts: dict[date, Decimal] = defaultdict(Decimal)
    for row in reader.query(
        f"select usage_date, source, sum({amount}) as amount "
        f"from {reader.table('billing_marts.daily_cost_by_app_service', window)} "
        f"where {within('usage_date', window)} and {where} group by 1, 2",
        **dict(change.place),
    ):
        if row["source"] not in typed_in:
            amounts[row["usage_date"]] += row["amount"]
    return dict(amounts)


def _read(reader: Reader, changes: Sequence[Change], dimensions: Sequence[str]) -> Iterator[tuple[int, list[Row]]]:
    """Each change's position and its rows."""
    for batch in _batches(changes):
        rows: dict[tuple[str, str, date], list[Row]] = defaultdict(list)
        for row in _query(reader, [changes[position] for position in batch], dimensions):
            rows[row["vendor"], row["env"], row["usage_date"]].append(row)
        for position in batch:
            place = dict(changes[position].place)
            nearby = (row for day in changes[position].days for row in rows[place["vendor"], place["env"], day])
            yield position, [row for row in nearby if place.items() <= row.items()]


def _batches(changes: Sequence[Change]) -> list[list[int]]:
    """A routine run has one. In a backfill each reads no more days than a build does, to stay under the byte cap."""
    batches: list[list[int]] = []
    days: set[date] = set()
    for position, change in sorted(enumerate(changes), key=lambda each: each[1].day):
        days.update(change.days)
        if not batches or len(days) > LOOK_BACK_DAYS or len(batches[-1]) == _MOST_A_QUERY:
            batches.append([])
            days = set(change.days)
        batches[-1].append(position)
    return batches


def _query(reader: Reader, changes: Sequence[Change], dimensions: Sequence[str]) -> list[Row]:
    def among(days: Sequence[date]) -> str:
        return f"usage_date in ({', '.join(map(day_literal, days))})"

    columns = {name: name for name in dimensions} | {"service": _SERVICE}
    values = {f"{name}_{n}": value for n, each in enumerate(changes) for name, value in each.place}
    wanted = " or ".join(
        f"({' and '.join(f'{columns[name]} = @{name}_{n}' for name, _ in each.place)} and {among(each.days)})"
        for n, each in enumerate(changes)
    )
    days = sorted({day for each in changes for day in each.days})
    keys = ["usage_date", "charge_category", "coalesce(resource_id, project) as resource_id"]
    keys += [f"{sql} as {name}" for name, sql in columns.items()]
    return reader.query(
        f"select {', '.join(keys)}, sum({DAILY_USAGE}) as usage, sum({FEES}) as fees, "
        "sum(abs(estimated_underlying_usd)) as estimated_usd, "
        f"{', '.join(f'sum({name}) as {name}' for name in (*PARTS, 'allowance_usd'))} "
        f"from {reader.table(DETAIL.name, Window.spanning(days))} "
        f"where {within('usage_date', Window.spanning(days))} and {among(days)} and ({wanted}) "
        f"group by {', '.join(str(n + 1) for n in range(len(keys)))}",
        **values,
    )


def _driver_lines(charges: Sequence[Row], change: Change, services: Sequence[Driver]) -> list[str]:
    def resource(row: Row) -> str | None:
        return row["resource_id"] and f"{row['resource_id']} ({row['service']})"

    resources = _moves(charges, change, resource)
    named = {"Services": () if "service" in dict(change.place) else services, "Resources": resources}
    earlier = (row for row in charges if row["usage_date"] != change.day and row["usage"])
    known = {name for row in earlier for name in (row["service"], resource(row))}
    return [_line(label, found, known) for label, moves in named.items() if (found := _largest(moves, change))]


def _measure_lines(charges: Sequence[Row], day: date) -> list[str]:
    """How the day's judged usage differs from its underlying cost, and that from the bill."""
    that_day = [row for row in charges if row["usage_date"] == day]
    discount = -sum((row["allowance_usd"] for row in that_day if row["charge_category"] == "usage"), ZERO)
    lines = []
    if discount >= HALF_A_CENT:
        lines.append(f"That day's usage is before {dollars(discount)} of allowances and discounts.")
    if difference := billed_beside_underlying(*(sum((row[name] for row in that_day), ZERO) for name in PARTS)):
        lines.append(f"In all that day, {difference}.")
    if any(row["estimated_usd"] for row in charges if row["charge_category"] == "usage"):
        lines.append(ESTIMATED)
    return lines


def _moves(charges: Sequence[Row], change: Change, name_of: Callable[[Row], str | None]) -> list[Driver]:
    amounts: dict[str, dict[date, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for row in charges:
        if name := name_of(row):
            amounts[name][row["usage_date"]] += sum(row[column] for column in change.amounts)
    delivered = {row["usage_date"] for row in charges if row["charge_category"] == "usage"} - {change.day}
    return [
        (name, by_day[change.day], median([by_day[day] for day in delivered] or [ZERO]))
        for name, by_day in sorted(amounts.items())
    ]


def _largest(moves: Sequence[Driver], change: Change) -> list[Driver]:
    moved = [each for each in moves if (each[1] - each[2]) * change.excess >= _LEAST_SHARE * change.excess**2]
    return sorted(moved, key=lambda each: -abs(each[1] - each[2]))[:_MOST_NAMED]


def _line(label: str, drivers: Sequence[Driver], known: Collection[str | None]) -> str:
    """What had cost on only a few of the usual days, such as a recent model, has no usual cost and yet is not new."""
    named = (
        f"{one_line(name, _LONGEST_NAME)} {dollars(cost)}"
        + (f", usually {dollars(usual)}" if usual else "" if name in known else ", new")
        for name, cost, usual in drivers
    )
    return f"{label}: {'; '.join(named)}."
