"""A vendor's rows of `credit_balances`."""

from datetime import date

from billing_assets.analysis.credits.ledger import Balance
from billing_assets.analysis.forecast.fees import SLACK
from billing_assets.analysis.forecast.month import MOST_MONTHS, days_in_sight, money, months_from
from billing_assets.analysis.forecast.vendor import VendorForecast
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.warehouse.interface import Row
from billing_assets.warehouse.tables.forecast import CREDIT_BALANCES


def balance_rows(name: str, vendor: VendorForecast) -> list[Row]:
    """One for each grant, and one without a name for recent credits that no grant accounts for."""
    as_of, stop = vendor.as_of, vendor.stop
    # The first month in sight has none before it to tell on which day, and from what rate, a month-long credit stopped.
    if stop and stop.last_day in Window.month_of(days_in_sight(as_of).start):
        stop = None
    rows = [_grant(vendor, balance) for balance in vendor.balances.grants]
    if vendor.has_unknown_grant and (vendor.is_on_credit or stop):
        rows.append({"status": "stopped", "ends_on": stop.last_day} if stop else {"status": "active"})
    if not rows:
        return []
    last_end = max([as_of, *(row["ends_on"] for row in rows if row.get("ends_on"))])
    months = months_from(as_of, MOST_MONTHS)
    month_after = next((month for month in months if month.start > last_end), months[-1])
    shared = {
        "as_of_date": as_of,
        "vendor": name,
        "is_estimated": False,
        "daily_use_usd": stop.daily_usd if stop else vendor.daily_credit if vendor.has_history else None,
        "monthly_bill_after_usd": vendor.bill_without_credits(month_after),
    }
    return [dict.fromkeys(CREDIT_BALANCES.columns) | shared | row for row in rows]


def _grant(vendor: VendorForecast, balance: Balance) -> Row:
    grant, as_of = balance.grant, vendor.as_of
    is_seen = vendor.is_loaded or balance.known_from > grant.since or grant.since > as_of
    row = {
        "name": grant.name,
        "amount_usd": grant.amount_usd,
        "used_usd": balance.used if is_seen else None,
        "remaining_usd": balance.remaining if is_seen else None,
        "starts_on": grant.since,
        "expires_on": grant.expires,
        "unloaded_days": len(balance.unloaded),
        "missing_days": balance.overdue_days,
        "is_estimated": vendor.is_assumed and vendor.has_source,
    }
    if not vendor.has_source:
        return row | {"status": "no_source"}
    unknown = row | {"status": "stopped", "used_usd": None, "remaining_usd": None}
    if vendor.is_assumed and balance.unloaded:
        return unknown  # Usage alone cannot show that any of it was left when the loaded days began.
    if day := balance.used_up_on:
        dates = dict.fromkeys(("ends_on", "runs_out_on", "runs_out_earliest", "runs_out_latest"), day)
        return row | dates | {"status": "used_up", "expires_unused_usd": ZERO}
    unused = {"ends_on": grant.expires, "expires_unused_usd": row["remaining_usd"] if grant.expires else ZERO}
    last_day = _stopped_after(vendor, balance)
    if last_day and (as_of < grant.days.end or last_day + SLACK < grant.days.last):
        return row | unused | {"status": "stopped", "ends_on": last_day}
    if not last_day and _may_be_long_gone(vendor, balance):
        return unknown
    if as_of >= grant.days.end:
        return row | unused | {"status": "expired"}
    row["status"] = "not_started" if grant.since > as_of else "active"
    if balance not in vendor.paying:
        return row | unused
    runway = vendor.runway
    runs_out_on = runway.likely.runs_out_on.get(grant.name)
    return row | {
        "ends_on": runs_out_on or grant.expires,
        "runs_out_on": runs_out_on,
        "runs_out_earliest": runway.fast.runs_out_on.get(grant.name),
        "runs_out_latest": runway.slow.runs_out_on.get(grant.name),
        "expires_unused_usd": money(runway.likely.left[grant.name]) if grant.expires and not runs_out_on else ZERO,
    }


def _stopped_after(vendor: VendorForecast, balance: Balance) -> date | None:
    """The last day with credit, if they ended during the grant, whatever is left on paper or was drawn from it."""
    last_day = vendor.balances.last_credit_on
    if balance.replaced_on <= vendor.as_of:
        return balance.last_used_on
    if not last_day or vendor.is_on_credit or not (vendor.stop or vendor.balances.is_quiet):
        return None
    # The ledger counts even a small credit that goes on.
    last_day = min(last_day, vendor.stop.last_day) if vendor.stop else last_day
    return last_day if last_day >= balance.grant.since else None


def _may_be_long_gone(vendor: VendorForecast, balance: Balance) -> bool:
    """It began before the loaded days, and they show no credits running. A source that is silent shows nothing."""
    if not balance.unloaded or not vendor.is_loaded:
        return False
    if balance.last_used_on:
        return vendor.has_history and not vendor.is_on_credit and vendor.as_of in balance.grant.days
    return not vendor.is_on_credit or balance.replaced_on <= vendor.as_of or vendor.as_of not in balance.grant.days
