"""The detector's series, from the marts."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from statistics import median

from billing_assets.analysis.anomalies.episode import Episode
from billing_assets.analysis.anomalies.judged import ALLOWED, DAILY_USAGE, FEES, PAID_AHEAD
from billing_assets.analysis.anomalies.moves import with_moves
from billing_assets.analysis.anomalies.renamed import Owed, owed_days
from billing_assets.analysis.anomalies.series import MIN_HISTORY_DAYS, Floor, Series
from billing_assets.analysis.completeness.days import DayStatus, read_first_loads, source_days, with_events
from billing_assets.analysis.completeness.past_fees import fees_reported_from
from billing_assets.connector.gaps import Closing, read_closings
from billing_assets.core.cost_model import NO_SERVICE
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_COMPANY_DAYS, _COMPANY_SHARE = 28, 0.005
_DELIVERED: set[DayStatus] = {"final", "unfinished"}
_STEP_DOWN = Decimal("0.85")
KINDS = {"usage": DAILY_USAGE, "fees": FEES, "paid_ahead": PAID_AHEAD, "allowed": ALLOWED}


@dataclass(frozen=True)
class _Span:
    """The days on which one source covers one vendor."""

    source: str
    vendor: str
    days: Window
    fees_from: date
    has_joined: bool
    late_starts: Collection[date]
    closings: Collection[date]
    """The days on which one of its exports went out of sight."""


def read_series(
    reader: Reader, project: Project, window: Window, recorded: Mapping[tuple[str, str], Sequence[Episode]]
) -> list[Series]:
    """A series for each vendor and env that cost anything in the window, or has `recorded` episodes."""
    loads = read_first_loads(reader)
    spans = _spans(project, loads, read_closings(reader, project.sources))
    watched = {span.source for span in spans}
    tops_up = {source.name for source in project.sources if source.fee_tops_up}
    days = source_days(reader, project, window, loads)
    statuses = {(day.source, day.vendor, day.usage_date): day.status for day in days}
    rows: dict[tuple[str, str], list[Row]] = defaultdict(list, {key: [] for key in recorded})
    for row in _read_charges(reader, window):
        if row["source"] in watched and not (row["source"] in tops_up and row["charge_category"] == "fee"):
            rows[row["vendor"], row["env"]].append(row)
    owed = owed_days(project.sources, loads, project.clock())
    all_series = [
        _series(
            vendor, env, rows[vendor, env], own, statuses, window, owed.get(vendor, ()), recorded.get((vendor, env), ())
        )
        for vendor, env in sorted(rows)
        if (own := [span for span in spans if span.vendor == vendor]) or vendor in owed
    ]
    unsplit: dict[str, set[date]] = defaultdict(set)
    for day in with_events(days, project.today):
        if day.is_unsplit or day.split == "no_events":
            unsplit[day.vendor].add(day.usage_date)
    return with_moves([replace(each, unsplit=unsplit[each.vendor]) for each in all_series], project.settings.rules)


def _read_charges(reader: Reader, window: Window) -> list[Row]:
    """A row for each kind of amount that a service has in an app, with its days as arrays: far faster than rows."""
    names = "source, vendor, env, app, service, charge_category, kind"
    amount = " ".join(f"when '{kind}' then {sql}" for kind, sql in KINDS.items())
    kinds = " union all ".join(f"select '{kind}' as kind" for kind in KINDS)
    return reader.query(
        f"select {names}, array_agg(usage_date order by usage_date) as days, "
        "array_agg(amount order by usage_date) as amounts "
        f"from (select {names}, usage_date, sum(case kind {amount} end) as amount "
        f"from {reader.table('billing_marts.daily_cost_by_app_service')} cross join ({kinds}) as kinds "
        f"where {within('usage_date', window)} and charge_category in ('usage', 'fee') "
        f"group by {names}, usage_date) as daily where amount != 0 group by {names}"
    )


def _spans(project: Project, loads: Sequence[Row], closings: Sequence[Closing] = ()) -> list[_Span]:
    sources = {each.name: each for each in project.sources if each.role == "cost" and not each.is_typed_in}
    starts: dict[tuple[str, str], list[date]] = defaultdict(list)
    for row in loads:
        if source := sources.get(row["source"]):
            start = source.lifetime(project.settings.start_date, project.today).start
            starts[source.name, row["vendor"]].append(max(row["usage_date"], start))
    fees_from = fees_reported_from(project, loads)
    spans = []
    for (name, vendor), firsts in starts.items():
        first_run = min(row["loaded_at"] for row in loads if row["source"] == name).date()
        start = max(min(firsts), sources[name].daily_from(first_run))
        days = Window.inclusive(start, sources[name].until or project.today)
        source_start = min(min(found) for (other, _), found in starts.items() if other == name)
        has_joined = (min(firsts) - source_start).days >= MIN_HISTORY_DAYS
        # Usage that really is new is loaded within a day.
        late = [
            row["usage_date"]
            for row in loads
            if row["source"] == name and row["fee_scope"] in sources[name].late_scopes
            if row["usage_date"] + DAY < row["loaded_at"].date()
        ]
        closed = [each.day for each in closings if (each.source, each.vendor) == (name, vendor)]
        spans.append(
            _Span(name, vendor, days, max(days.start, fees_from.get(name, date.min)), has_joined, late, closed)
        )
    return spans


def _series(
    vendor: str,
    env: str,
    rows: Sequence[Row],
    spans: Sequence[_Span],
    statuses: Mapping[tuple[str, str, date], DayStatus],
    window: Window,
    owed: Sequence[Owed],
    recorded: Sequence[Episode],
) -> Series:
    charges: dict[str, dict[str, dict[date, Decimal]]] = {kind: {} for kind in KINDS}
    apps: dict[str, dict[date, Decimal]] = {}
    for row in rows:
        _add(charges[row["kind"]].setdefault(row["service"] or NO_SERVICE, {}), row)
        if row["kind"] == "usage":
            _add(apps.setdefault(row["app"], {}), row)
    usage, unfinished, partial = {}, set(), set()
    lacking = [each.unknown_days(recorded) for each in owed]
    for day in window:
        found = {statuses.get((span.source, vendor, day)) for span in spans if day in span.days}
        if any(day in days for days in lacking):
            found.add("missing")
        if found & _DELIVERED:
            usage[day] = sum((amounts.get(day, ZERO) for amounts in apps.values()), ZERO)
            # With one of its sources still to come, a day's cost is a lower bound too.
            if found != {"final"}:
                unfinished.add(day)
            if found - _DELIVERED:
                partial.add(day)
    first = min(spans, key=lambda span: (span.days.start, span.source), default=None)
    closed = {day for span in spans for day in span.closings if _steps_down(usage, day)}
    return Series(
        vendor,
        env,
        usage,
        unfinished,
        services=charges["usage"],
        apps=apps,
        fees=charges["fees"],
        partial=partial,
        paid_ahead=charges["paid_ahead"],
        fees_known_from=max((span.fees_from for span in spans), default=date.min),
        allowed={day: sum((each.get(day, ZERO) for each in charges["allowed"].values()), ZERO) for day in usage},
        restarts={edge for span in spans for edge in (span.days.start, span.days.end, *span.late_starts)} | closed,
        joined_on=first.days.start if first and first.has_joined else None,
        retired_on=max([*(span.days.end for span in spans), *(each.days.end for each in owed)]),
    )


def _steps_down(usage: Mapping[date, Decimal], day: date) -> bool:
    """By more than on that weekday a week before. A restart costs a week's watch, so other envs must not share it."""
    now, before, then, before_then = (usage.get(day - n * DAY, ZERO) for n in (0, 1, 7, 8))
    return now * before_then < _STEP_DOWN * before * then


def _add(amounts: dict[date, Decimal], row: Row) -> None:
    for day, amount in zip(row["days"], row["amounts"], strict=True):
        amounts[day] = amounts[day] + amount if day in amounts else amount


def company_floor(all_series: Sequence[Series], window: Window, least_usd: Decimal) -> Floor:
    totals = {day: float(sum(series.usage.get(day, ZERO) for series in all_series)) for day in window}
    by_day = {
        day: _COMPANY_SHARE * median(totals.get(earlier, 0.0) for earlier in Window.ending(day - DAY, _COMPANY_DAYS))
        for day in window
    }
    return Floor(float(least_usd), by_day)
