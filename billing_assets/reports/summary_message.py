"""The weekly summary as a message for one phone screen, and when one is due."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

from billing_assets.alerts.channels import configured_channels
from billing_assets.alerts.layout import Item, Layout, Part
from billing_assets.alerts.outbox import Alert, raised_keys
from billing_assets.analysis.completeness.days import read_first_loads
from billing_assets.analysis.credits.alerts import doubts
from billing_assets.core.days import Window, show_day
from billing_assets.core.errors import NothingBuiltError
from billing_assets.core.money import dollars
from billing_assets.core.notes import Assumption, MonthlyCredits, NotIncluded
from billing_assets.core.text import clipped, one_line
from billing_assets.project import Project
from billing_assets.reports import summary
from billing_assets.reports.comparison import rests_on_little
from billing_assets.reports.reading import reading_once
from billing_assets.reports.report import Report
from billing_assets.warehouse.interface import Reader

Row = Mapping[str, Any]

_KEY = "summary:"
_MOST_IN_A_PART, _MOST_IN_ALL = 3, 9
_LONGEST_LABEL, _MOST_NAMES = 64, 3
_SMALLEST_MOVE = 1
_FROM_USAGE = "estimated from usage"
_STATES = {"failing": "failing", "never_loaded": "never loaded", "has_gaps": "has gaps", "overdue": "a bill is overdue"}
_NOTICES = {"fee": "a fee", "new_service": "a new service", "new_vendor": "a new vendor"}


def due_summary(project: Project) -> Alert | None:
    """Last week's, unless it has been raised. No earlier week is ever made up for."""
    if not project.settings.alerts.summary.enabled or not any(each.is_default for each in configured_channels(project)):
        return None
    week = summary.usual_days(project) & project.history
    with suppress(NothingBuiltError), reading_once(project) as reader:
        if week and not _is_raised(reader, week) and _has_data(reader, project, week):
            # It is sent only once, so it must not catch a build half way.
            with project.warehouse(will_write=False) if reader.sees_untested_rows else nullcontext():
                return summary_alert(summary.build(reader, project, week))
    return None


def _is_raised(reader: Reader, week: Window) -> bool:
    """One for nearly the same days counts, so that moving the summary's day never brings two in a week."""
    ends = (date.fromisoformat(key.removeprefix(_KEY)) for key in raised_keys(reader) if key.startswith(_KEY))
    return any(abs((end - week.last).days) < summary.DEFAULT_DAYS for end in ends)


def _has_data(reader: Reader, project: Project, week: Window) -> bool:
    """At any time up to the week's end: sources that have all died are news."""
    names = {source.name for source in project.sources if source.role == "cost"}
    return any(load["source"] in names and load["usage_date"] < week.end for load in read_first_loads(reader))


def summary_alert(report: Report) -> Alert:
    rows, week = report.rows, report.window
    total, change, month = (next(iter(rows[key]), None) for key in ("week", "change", "forecast"))
    parts = [
        Part("Sources that need attention", _items(map(_source, rows["sources"])), is_warning=True),
        Part(
            "Top movers", _items(map(_mover, _sizeable(rows["movers"][:_MOST_IN_A_PART], "change_usd", _SMALLEST_MOVE)))
        ),
        Part("Open incidents, excess so far", _items(map(_incident, rows["incidents"])), is_warning=True),
        Part("Did not interrupt you", _items(map(_incident, rows["quiet_incidents"]))),
        Part("Credits left", _items(map(_grant, rows["credits"]))),
        Part("Savings to be had, a month", _items(_saving(row) for row in rows["savings"] if row["saving_usd"])),
        Part("Saved, a month", _items(_saved(row) for row in rows["realised"] if not row["came_back_on"])),
        Part("Cost that came back, a month", _items(_saved(row) for row in rows["realised"] if row["came_back_on"])),
    ]
    heading = f"Weekly summary, {show_day(week.start)} to {show_day(week.last)}"
    lead = (_total(total, report), _change(change), _forecast(month, report))
    layout = Layout(heading, lead, _fitted(parts), _footnote(report, rows))
    return Alert(f"{_KEY}{week.last}", f"{heading}: {_gist(total, change)}", layout.lines, "/", layout=layout)


def _fitted(parts: Iterable[Part]) -> tuple[Part, ...]:
    """The longest lists give way first, and of those the last. Each keeps an item, and says how many it has."""
    filled = [part for part in parts if part.items]
    room = [min(len(part.items), _MOST_IN_A_PART) for part in filled]
    while sum(room) > _MOST_IN_ALL:
        room[max(reversed(range(len(room))), key=room.__getitem__)] -= 1
    return tuple(
        replace(part, items=part.items[:count], more=len(part.items) - count)
        for part, count in zip(filled, room, strict=True)
    )


def _gist(total: Row | None, change: Row | None) -> str:
    """A subject line has no room for caveats, so with a gap it gives no figure."""
    if not total or total["underlying_cost_usd"] is None:
        return "cost data is missing"
    if total["status"] == "incomplete":
        lacks_only_fees = total["feeless_vendors"] and not (total["incomplete_vendors"] or total["doubled_vendors"])
        return "some plan fees are unknown" if lacks_only_fees else "cost data is missing"
    about = "about " if total["estimated_underlying_usd"] else ""
    state = " so far" if total["status"] == "unfinished" else ""
    gist = f"cost {about}{dollars(total['underlying_cost_usd'])}{state}"
    if change and change["change_share"] is not None and not _says_little(change):
        gist += f", {change['change_share']:+z.0%}{' on the days compared' if change['left_out'] else ''}"
        is_allowed = abs(change["change_usd"] - change["allowance_change_usd"]) < abs(change["allowance_change_usd"])
        gist += ", mostly from allowances" if is_allowed and round(change["change_share"], 2) else ""
    return gist


def _total(row: Row | None, report: Report) -> Item:
    if not row:
        return Item("Last week", "unknown")
    cost, estimated = row["underlying_cost_usd"], row["estimated_underlying_usd"]
    billed, has_own_credits = dollars(row["cost_usd"]), not any(isinstance(n, MonthlyCredits) for n in report.notes)
    remark = _remarks(
        row["incomplete_vendors"] and f"lacks data from {_some(row['incomplete_vendors'])}",
        row["feeless_vendors"] and f"plan fees of {_some(row['feeless_vendors'])} are unknown",
        row["doubled_vendors"] and f"may count {_some(row['doubled_vendors'])} twice",
        row["unfinished_vendors"] and f"still arriving from {_some(row['unfinished_vendors'])}",
        estimated and f"{dollars(estimated)} is estimated",
        has_own_credits and billed != dollars(cost) and f"{billed} after credits and prepayments",
    )
    state = {"incomplete": ", incomplete", "unfinished": " so far"}.get(row["status"], "")
    return Item(f"Last week{state}", dollars(cost), remark)


def _change(row: Row | None) -> Item:
    label = "Against the week before"
    if not row:
        return Item(label, "unknown", "no source has finished the same days of both")
    share = "" if row["change_share"] is None else f", {row['change_share']:+z.1%}"
    left_out = row["left_out"] and f"unsettled days of {_some(row['left_out'])} are left out of both"
    little = _says_little(row) and f"rests on only {dollars(row['before_usd'])} of {dollars(row['whole_before_usd'])}"
    return Item(label, f"{_signed(row['change_usd'])}{share}", _remarks(little, _allowed(row), left_out, _basis(row)))


def _allowed(row: Row) -> str:
    """It stays in the change, since a discount that has ended for good looks like one that starts again each month."""
    amount = row["allowance_change_usd"]
    return f"{_signed(amount)} is from allowances and discounts" if abs(amount) >= _SMALLEST_MOVE else ""


def _says_little(change: Row) -> bool:
    return bool(change["left_out"]) and rests_on_little(change["before_usd"], change["whole_before_usd"])


def _forecast(row: Row | None, report: Report) -> Item:
    if not row or row["underlying_forecast_usd"] is None:
        return Item("This month's forecast", "unknown")
    likely, low, high = (_whole(row[f"underlying_forecast{end}_usd"]) for end in ("", "_low", "_high"))
    billed = _whole(row["forecast_usd"])
    remark = _remarks(
        row["status"] == "incomplete" and "from incomplete data",
        row["as_of_date"] < report.window.last and f"as of {show_day(row['as_of_date'])}",
        any(isinstance(note, Assumption) for note in report.notes) and "if open incidents go on",
        low != high and f"range {low} to {high}",
        billed != likely and f"about {billed} billed",
    )
    return Item(f"{row['as_of_date']:%B}'s forecast", f"about {likely}", remark)


def _source(row: Row) -> Item:
    name = row["source"] if row["source"] == row["vendor"] else f"{row['source']} ({row['vendor']})"
    if row["is_held"] and row["status"] != "failing":
        return Item(name, "a delivery is held", "see billing report freshness")
    state = _STATES.get(row["status"], "late")
    latest = None if row["status"] in ("has_gaps", "overdue") else row["latest_usage_date"]
    return Item(f"{name}, nothing after {show_day(latest)}" if latest else name, state)


def _mover(row: Row) -> Item:
    charge = "" if row["charge_category"] == "usage" else f"({row['charge_category']})"
    name = " ".join(filter(None, [row["vendor"], row["service"], charge]))
    return Item(name, _signed(row["change_usd"]), _remarks(_allowed(row), _basis(row)))


def _incident(row: Row) -> Item:
    """Named anew, since its title is too long for a line and would be cut in the middle of an amount."""
    first, last = show_day(row["first_day"]), show_day(row["last_day"])
    days = f"since {first}" if row["status"] == "open" else f"on {first}" if first == last else f"{first} to {last}"
    remark = _remarks(_NOTICES.get(row["kind"]), days, _clipped(row["why_quiet"] or ""))
    if row["level"] == "query":
        # BigQuery's jobs are priced by us, at list price.
        return Item(f"BigQuery query {row['query_ids']}", f"about {_signed(row['excess_usd'])}", remark, row["page"])
    name = " ".join(filter(None, [row["vendor"], row["service"], row["app"] and f"app {row['app']}"]))
    return Item(f"{name} in {row['env']}", _signed(row["excess_usd"]), remark, row["page"])


def _grant(row: Row) -> Item:
    name = f"{row['vendor']} {row['name'] or '(grant not in the settings)'}"
    if row["status"] != "active":
        return Item(name, "ended", _remarks(f"on {show_day(row['ends_on'])}", row["is_estimated"] and _FROM_USAGE))
    end = row["runs_out_on"] and f"runs out about {show_day(row['runs_out_on'])} {row['runs_out_on'].year}"
    expiry = row["expires_on"] and f"expires {show_day(row['expires_on'])} {row['expires_on'].year}"
    at_most = "at most " if row["remaining_usd"] is not None and doubts(dict(row)) else ""
    remark = _remarks(end or expiry, row["is_estimated"] and _FROM_USAGE)
    return Item(name, f"{at_most}{dollars(row['remaining_usd'])}", remark)


def _saving(row: Row) -> Item:
    return Item(row["subject"], f"about {_whole(row['saving_usd'])}", row["action"])


def _saved(row: Row) -> Item:
    since = show_day(row["came_back_on"] or row["fell_on"])
    return Item(row["subject"], f"about {_whole(row['monthly_usd'])}", f"since {since}")


def _footnote(report: Report, rows: Mapping[str, Sequence[Row]]) -> str:
    is_calm = not any(row["status"] == "open" for row in (*rows["incidents"], *rows["quiet_incidents"]))
    is_whole = all(row["status"] != "incomplete" for row in rows["week"])
    sentences = [
        is_calm and "No incident is open.",
        is_whole and not rows["sources"] and "Every source is up to date.",
        "Cost is before promotional credits, with prepayments spread.",
        any(isinstance(note, NotIncluded) for note in report.notes) and "Some charges are not included.",
        "In full: billing report summary",
    ]
    return " ".join(each for each in sentences if each)


def _items(items: Iterable[Item]) -> tuple[Item, ...]:
    return tuple(replace(item, label=_clipped(item.label)) for item in items)


def _clipped(text: str) -> str:
    return clipped(one_line(text), _LONGEST_LABEL)


def _sizeable(rows: Iterable[Row], key: str, least: int) -> list[Row]:
    return [row for row in rows if abs(row[key]) >= least]


def _remarks(*remarks: object) -> str:
    return "; ".join(str(each) for each in remarks if each)


def _basis(row: Row) -> str:
    return "has estimates" if row["is_estimated"] else ""


def _some(names: str) -> str:
    found = names.split(", ")
    return _clipped(names) if len(found) <= _MOST_NAMES else f"{len(found)} vendors"


def _signed(amount: Decimal) -> str:
    return dollars(round(amount, 2), signed=True)


def _whole(amount: Decimal | None) -> str:
    """Cents would make an estimate look exact."""
    return dollars(None if amount is None else round(amount, 0)).removesuffix(".00")
