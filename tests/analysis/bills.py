"""A vendor's bill as the forecaster reads it from the marts, without building them."""

import random
from datetime import date
from decimal import Decimal

from billing_assets.analysis.credits.ledger import Ledger
from billing_assets.analysis.forecast.charges import Charges
from billing_assets.analysis.forecast.month import Costs
from billing_assets.analysis.forecast.vendor import VendorForecast
from billing_assets.config.credits import Grant
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO

START = date(2026, 9, 1)


def line(day, usd, credit=0, category="usage", service="Compute", is_multi_day=False, amortized=None, is_once=False):
    """`usd` is before the credit."""
    usd, credit = Decimal(str(usd)), Decimal(str(credit))
    underlying = usd if amortized is None else Decimal(amortized)
    return {
        "usage_date": day,
        "service": service,
        "charge_category": category,
        "cost_basis": "billed",
        "prepaid_until": None,
        "cost_usd": usd - credit,
        "gross_cost_usd": usd,
        "amortized_cost_usd": underlying - credit,
        "underlying_cost_usd": underlying,
        "promotional_credit_usd": -credit,
        "multi_day_usd": underlying * is_multi_day,
        "one_time_usd": usd * is_once,
        "allowance_usd": ZERO,
    }


def allowed(day, usd, allowance, is_credited=False, **more):
    """`usd` is before the allowance."""
    usd, allowance = (round(Decimal(str(each)), 6) for each in (usd, allowance))
    row = line(day, usd - allowance, (usd - allowance) * is_credited, **more)
    return row | {"gross_cost_usd": usd, "allowance_usd": -allowance}


def daily(last, usd, credited_through=date.min, first=START, **more):
    amount = usd if callable(usd) else lambda day: usd
    days = Window.inclusive(first, last)
    return [line(day, amount(day), amount(day) * (day <= credited_through), **more) for day in days]


def monthly(amounts, first=START, **more):
    """One row on the 1st of each month, from `first`."""
    months = Window(first, first + 400 * DAY).by_month()
    return [line(month.start, usd, is_multi_day=True, **more) for month, usd in zip(months, amounts, strict=False)]


def credit_rows(amounts, first=START, service="Compute"):
    rows = zip(monthly([0] * len(amounts), first), amounts, strict=True)
    return [line(row["usage_date"], 0, usd, "credit", service) for row, usd in rows if usd]


def noisy(base=500, seed=1):
    """Usage by day, with quiet weekends."""
    noise = random.Random(seed)
    days = Window(START, START + 300 * DAY)
    return {day: round(base * (0.6 if day.weekday() > 4 else 1) * noise.gauss(1, 0.1), 2) for day in days}


def month_long_bill(usage, as_of, last=date.max, share=1, lag=0, first=START, service="Compute"):
    """AWS's way, as it stands on a day: credits for `first` to `last` are one row a month, `lag` days behind."""
    paid = {day: usd * share for day, usd in usage.items() if first <= day <= last and day < as_of - lag * DAY}
    sums = [round(sum(paid.get(day, 0) for day in month), 2) for month in Window(START, as_of).by_month()]
    return daily(as_of - DAY, usage.get) + credit_rows(sums, service=service)


def prepayment(last, usd, paid_on, until, frequency):
    days = Window(paid_on, until)
    keys = {"paid_on": paid_on, "prepaid_until": until, "charge_frequency": frequency}
    rows = [line(day, 0, category="fee", service="Plan", amortized=Decimal(usd) / len(days)) for day in days]
    rows.append(line(paid_on, usd, category="fee", service="Plan", amortized=0, is_once=len(days) > 31))
    rows = [row for row in rows if START <= row["usage_date"] <= last]
    return rows + [row | keys for row in rows]


def grant(usd, since=START, name="credits", **more):
    return Grant.model_validate({"vendor": "gcp", "name": name, "amount_usd": usd, "from": since, **more})


def vendor(rows, as_of, grants=(), through=None, unfinished=1, missing=(), before=date.max):
    """Delivered through the day before `as_of` unless told otherwise, with the last of those days unfinished."""
    through = through or as_of - DAY
    delivered = [day for day in Window.inclusive(START, through) if day not in missing]
    days = Costs(dict.fromkeys(delivered, ZERO), set(Window.ending(through, unfinished)))
    rows = [row for row in rows if row["usage_date"] in days.usage or row["charge_category"] == "fee"]
    charges = Charges("gcp", days, lambda day: day - 2 * DAY).add(rows)
    usage = {
        name: {day: usd - charges.multi_day_by_service.get(name, {}).get(day, 0) for day, usd in amounts.items()}
        for name, amounts in charges.usage_by_service.items()
    }
    undelivered = {*Window.inclusive(START, as_of)} - {*delivered}
    ledger = (
        Ledger(grants, charges.credits, usage, delivered, undelivered, START, charges.due_through) if grants else None
    )
    return VendorForecast([charges], ledger, as_of, before)
