"""What to say as credits near their end, from a day's rows of `credit_balances`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal

from billing_assets.alerts.outbox import Alert
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import HALF_A_CENT, dollars
from billing_assets.core.spelling import suggest
from billing_assets.warehouse.interface import Row

WARNING_DAYS = (7, 30, 60)
_NEWS_FOR, _SAME_END = 14 * DAY, 7 * DAY
_ENDED = {"used_up": "ran out on", "expired": "expired on", "stopped": "stopped after"}


def due_alerts(rows: Sequence[Row], raised: Mapping[str, date], floor: Decimal) -> Iterator[Alert]:
    """`raised` has the day of each alert so far, by key. `floor` is the least that a day's credit must be worth."""
    raised = dict(raised)
    for row in sorted(rows, key=lambda row: row["name"] is None):
        if has_just_ended(row, floor):
            # Credits that stop can come back, so that must not use up the key of the grant's own end.
            key = f"{_prefix(row)}{row['ends_on']}:stopped" if row["status"] == "stopped" else _key(row, "ended")
            if not _is_told(row, raised):
                raised[key] = row["as_of_date"]
                yield Alert(key, headline(row), _details(row, rows), "/")
        elif days := warning_due(row, rows):
            # The date wobbles with use, and a warning is no news after a more urgent one.
            steps = ["ended", *(each for each in WARNING_DAYS if each < days)]
            if not any(_key(row, step) in raised for step in steps):
                yield Alert(_key(row, days), headline(row), _details(row, rows), "/")


def has_just_ended(row: Row, floor: Decimal) -> bool:
    if row["status"] not in _ENDED or not row["ends_on"]:
        return False
    # That a month-long credit has stopped may show only when the next month has none.
    seen_by = Window.month_of(row["ends_on"]).last + 7 * DAY if row["status"] == "stopped" else date.min
    if row["as_of_date"] > max(row["ends_on"] + _NEWS_FOR, seen_by):
        return False
    return bool(row["name"] or row["daily_use_usd"] >= floor)


def warning_due(row: Row, rows: Sequence[Row]) -> int | None:
    """The most urgent of `WARNING_DAYS` that has come. None is due if the end changes nothing."""
    if row["status"] != "active" or not row["ends_on"] or (_successor(row, rows) and not _loses(row)):
        return None
    return next((days for days in WARNING_DAYS if (row["ends_on"] - row["as_of_date"]).days <= days), None)


def headline(row: Row) -> str:
    subject = f"{row['vendor']} credits" + (f" ({row['name']})" if row["name"] not in (None, "credits") else "")
    if row["status"] in _ENDED:
        maybe = "probably " if row["is_estimated"] and row["status"] == "used_up" else ""
        return f"{subject} {maybe}{_ENDED[row['status']]} {row['ends_on']}"
    days = (row["ends_on"] - row["as_of_date"]).days
    when = "today" if days == 0 else "tomorrow" if days == 1 else f"in {days} days"
    if row["runs_out_on"]:
        return f"{subject} are likely to run out {when}, on {row['ends_on']}"
    return f"{subject} expire {when}, on {row['ends_on']}"


def doubts(row: Row) -> list[str]:
    """Why a grant's balance cannot be trusted."""
    found = []
    if row["unloaded_days"]:
        found.append(f"its first {row['unloaded_days']} days (before any that is loaded)")
    if row["missing_days"]:
        found.append(f"{row['missing_days']} missing day{'s' * (row['missing_days'] > 1)}")
    if not found:
        return []
    return [
        f"Use is unknown on {' and '.join(found)}, so the balance may be lower and the end sooner. "
        "Copy the vendor's own balance into the grant's balance_usd and balance_on."
    ]


def estimate_notes(row: Row) -> list[str]:
    if not row["is_estimated"] or row["remaining_usd"] is None:
        return []
    return [
        f"{row['vendor']}'s bills show no credits, so the balance is an estimate that takes the grant to pay for all "
        "usage. To correct it, copy the vendor's own into the grant's balance_usd and balance_on."
    ]


def no_source(vendor: str, delivered: Collection[str]) -> str:
    advice = suggest(vendor, sorted(delivered)) if delivered else "Add its source"
    return f"[[credits]] names the vendor `{vendor}`, but no source delivers it, so its grant is not watched. {advice}"


def _details(row: Row, rows: Sequence[Row]) -> tuple[str, ...]:
    lines = []
    if row["status"] == "active" and row["remaining_usd"] is not None:
        lines.append(f"{dollars(row['remaining_usd'])} of {dollars(row['amount_usd'])} is left.")
    if row["daily_use_usd"]:
        verb = "pay" if row["status"] == "active" else "paid"
        lines.append(f"Credits {verb} about {dollars(round(row['daily_use_usd'], 2))} a day.")
    if row["status"] == "active" and (earliest := row["runs_out_earliest"]):
        latest = row["runs_out_latest"]
        lines.append(f"They may run out from {earliest}{f' to {latest}' if latest else ' on'}.")
    if row["status"] == "stopped" and row["name"]:
        lines.append(f"By the settings {dollars(row['remaining_usd'])} is left, but the bills since show no credit.")
    elif _loses(row):
        verb = "would expire" if row["status"] == "active" else "expired"
        lines.append(f"{dollars(row['expires_unused_usd'])} {verb} unused.")
    if successor := _successor(row, rows):
        lines.append(f"Credits go on from {successor['name'] or 'a grant that is not in the settings'}.")
    elif row["monthly_bill_after_usd"] is not None:
        lines.append(f"Without credits, {row['vendor']} bills about {dollars(row['monthly_bill_after_usd'])} a month.")
    return (*lines, *estimate_notes(row), *doubts(row))


def _loses(row: Row) -> bool:
    return bool((row["expires_unused_usd"] or 0) >= HALF_A_CENT)


def _successor(row: Row, rows: Sequence[Row]) -> Row | None:
    """Another of the vendor's grants that is in force by the day after this one ends, and outlasts it."""
    others = (each for each in rows if each is not row and each["vendor"] == row["vendor"])
    open_grants = (each for each in others if each["status"] in ("active", "not_started"))
    day = row["ends_on"] + DAY
    return next((e for e in open_grants if (e["starts_on"] or date.min) <= day <= (e["ends_on"] or date.max)), None)


def _prefix(row: Row) -> str:
    return f"credits:{row['vendor']}:"


def _key(row: Row, step: object) -> str:
    """A grant that is topped up or extended is watched afresh."""
    return f"{_prefix(row)}{row['name']}:{row['amount_usd'].normalize():f}:{row['expires_on']}:{step}"


def _is_told(row: Row, raised: Mapping[str, date]) -> bool:
    """Perhaps under another key: a late row moved the last day, or a grant ended on paper a little apart from it."""
    recent = [key for key, day in raised.items() if key.startswith(_prefix(row)) and day >= row["ends_on"] - _SAME_END]
    endings = (":stopped", _key(row, "ended") if row["name"] else ":ended")
    return any(key.endswith(endings) for key in recent)
