"""A vendor's rows of `credit_balances`."""

from datetime import date

from billing_assets.analysis.credits.ledger import Balance
from billing_assets.analysis.forecast.month import LOOK_BACK_DAYS, MOST_MONTHS, money, months_from
from billing_assets.analysis.forecast.vendor import VendorForecast
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO
from billing_assets.warehouse.interface import Row
from billing_assets.warehouse.tables.forecast import CREDIT_BALANCES


def balance_rows(name: str, vendor: VendorForecast) -> list[Row]:
    """One for each grant, and one without a name for recent credits that no grant accounts for."""
    rows = [_grant(vendor, balance) for balance in vendor.balances.grants]
    if vendor.has_unknown_grant and (vendor.is_on_credit or vendor.stop):
        rows.append(_unknown_grant(vendor))
    if not rows:
        return []
    as_of, stop = vendor.as_of, vendor.stop
    last_end = max([as_of, *(row["ends_on"] for row in rows if row.get("ends_on"))])
    months = months_from(as_of, MOST_MONTHS)
    month_after = next((month for month in months if month.start > last_end), months[-1])
    shared = {
        "as_of_date": as_of,
        "vendor": name,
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
        "expires_on": grant.expires,
        "unloaded_days": len(balance.unloaded),
        "missing_days": balance.overdue_days,
    }
    if day := balance.used_up_on:
        # The ledger shares a month-long credit evenly, while the usage shows how far into the month it reached.
        if vendor.stop and vendor.stop.last_day in Window.month_of(day):
            day = min(day, vendor.stop.last_day)
        dates = dict.fromkeys(("ends_on", "runs_out_on", "runs_out_earliest", "runs_out_latest"), day)
        return row | dates | {"status": "used_up", "expires_unused_usd": ZERO}
    unused = {"ends_on": grant.expires, "expires_unused_usd": row["remaining_usd"] if grant.expires else ZERO}
    if as_of >= grant.days.end:
        return row | unused | {"status": "expired"}
    if _has_stopped(vendor, balance.last_used_on):
        return (
            row
            | unused
            | {"status": "stopped", "ends_on": vendor.stop.last_day if vendor.stop else balance.last_used_on}
        )
    row["status"] = "not_started" if grant.since > as_of else "active"
    if not vendor.is_on_credit:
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


def _has_stopped(vendor: VendorForecast, last_used_on: date | None) -> bool:
    """The bills show no more credits, whatever is left on paper. A source that is silent shows nothing."""
    if not last_used_on or vendor.is_on_credit or not vendor.has_history:
        return False
    return bool(vendor.stop) or last_used_on < vendor.as_of - LOOK_BACK_DAYS * DAY


def _unknown_grant(vendor: VendorForecast) -> Row:
    return {"status": "stopped", "ends_on": vendor.stop.last_day} if vendor.stop else {"status": "active"}
