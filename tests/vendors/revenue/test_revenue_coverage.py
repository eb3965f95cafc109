"""Which days' revenue is known. Nothing here builds."""

from datetime import UTC, date, datetime

import pytest

from billing_assets.core.days import DAY, Window, months_after
from billing_assets.vendors.revenue.coverage import known_days
from tests.vendors.revenue.test_loading_revenue import HEADER, PERIODS, RATES, SETTINGS, invoices, known, load


@pytest.fixture
def shop(site):
    return site.configure(SETTINGS + RATES)


def test_revenue_is_known_only_as_far_as_the_exports_reach(shop):
    shop.now = datetime(2026, 6, 16, 9, tzinfo=UTC)
    load(shop, a_csv=invoices(*range(3, 17)))
    assert known(shop) == ["2026-06-03 to 2026-06-15"]
    shop.now += 30 * DAY
    assert load(shop) == "nothing new"
    # Copied again, it is newer and no more up to date.
    load(shop, a_csv=invoices(*range(3, 17)))
    assert known(shop) == ["2026-06-03 to 2026-06-16"]


def test_a_month_without_an_export_is_unknown_and_a_quiet_weekend_is_not():
    may, july = Window.month_of(date(2026, 5, 1)), Window.month_of(date(2026, 7, 1))
    dates = [day for day in (*may, *july) if day.weekday() < 5]
    found = known_days(dates, [], Window(dates[0], dates[-1]), date(2026, 8, 1))
    assert list(map(str, found)) == ["2026-04-29 to 2026-05-31", "2026-07-01 to 2026-07-31"]
    monthly = known_days([may.start, july.start], [], Window(may.start, july.end), date(2026, 7, 20))
    assert list(map(str, monthly)) == ["2026-05-01 to 2026-05-31", "2026-07-01 to 2026-07-19"]


def test_invoices_in_each_months_first_days_are_a_batch_and_no_export_that_stops():
    dates = [date(2026, month, day) for month in range(4, 8) for day in (1, 2, 3, 4)]
    found = known_days(dates, [], Window(dates[0], date(2026, 8, 1)), date(2026, 7, 20))
    assert list(map(str, found)) == ["2026-04-01 to 2026-07-19"]


def test_a_month_that_is_invoiced_afterwards_is_unknown_until_its_invoices_come(shop):
    shop.now = datetime(2026, 8, 2, 9, tzinfo=UTC)
    june = "".join(f"{name},9,2026-07-03,2026-06-01,2026-07-01\n" for name in ("a", "b", "left"))
    load(shop, a_csv=f"{PERIODS}{june}setup,5,2026-07-30,,\n")
    assert known(shop) == ["2026-06-01 to 2026-06-30"]
    shop.now += 3 * DAY
    load(shop, b_csv=PERIODS + "".join(f"{name},9,2026-08-01,2026-07-01,2026-08-01\n" for name in "ab"))
    assert known(shop) == ["2026-06-01 to 2026-07-31"]


def test_usage_invoiced_on_each_merchants_own_day_is_known_a_month_later(shop):
    shop.now = datetime(2026, 8, 9, 9, tzinfo=UTC)
    ends = Window(date(2026, 6, 1), date(2026, 8, 9))
    load(shop, a_csv=PERIODS + "".join(f"m{d.day},9,{d},{months_after(d, -1)},{d}\n" for d in ends if d.day < 29))
    assert known(shop) == ["2026-06-01 to 2026-07-10"]


def by_month(*months, days=range(1, 24, 2), extra=(), end=date(2026, 7, 3)):
    """The runs of days that are known from a file for each month."""
    dates = sorted({*(date(2026, month, day) for month in months for day in days), *extra})
    spans = [Window.spanning(day for day in dates if day.month == month) for month in months]
    idle = [Window(span.end, Window.month_of(span.start).end + DAY) for span in spans]
    found = known_days(dates, spans, Window(dates[0], dates[-1]), end, idle)
    return [str(each & Window(dates[0], end)) for each in found]


def test_the_days_between_monthly_files_are_known_where_no_renewal_was_due(shop):
    shop.now = datetime(2026, 8, 3, 9, tzinfo=UTC)
    rows = {month: "".join(f",m{day},9,2026-0{month}-{day:02},paid\n" for day in range(1, 22, 2)) for month in (6, 7)}
    load(shop, june_csv=HEADER + rows[6], july_csv=HEADER + rows[7])
    assert known(shop) == ["2026-06-01 to 2026-07-31"]


@pytest.mark.parametrize("day", [date(2026, 4, 24), date(2026, 6, 24)])
def test_a_merchant_who_leaves_or_joins_opens_no_gap_between_files(day):
    assert by_month(4, 5, 6, days=range(1, 16), extra=[day]) == ["2026-04-01 to 2026-06-30"]


def test_a_missing_file_or_a_renewal_that_a_file_lacks_is_still_a_gap():
    assert by_month(3, 4, 6) == ["2026-03-01 to 2026-04-30", "2026-06-01 to 2026-06-24"]
    cut = by_month(4, 5, 6, days=range(1, 16), extra=[date(2026, 4, 24), date(2026, 6, 24)])
    assert cut == ["2026-04-01 to 2026-05-23", "2026-06-01 to 2026-06-30"]


def test_a_file_that_was_saved_before_its_last_renewals_leaves_a_gap():
    dates = [date(2026, month, day) for month in (5, 6, 7) for day in (1, 8, 15, 20, 23) if (month, day) != (6, 23)]
    spans = [Window.spanning(day for day in dates if day.month == month) for month in (5, 6, 7)]
    idle = [Window(span.end, date(2026, *saved)) for span, saved in zip(spans, [(6, 1), (6, 22), (8, 1)], strict=True)]
    found = known_days(dates, spans, Window(dates[0], dates[-1]), date(2026, 8, 1), idle)
    assert [any(date(2026, month, 30) in each for each in found) for month in (5, 6)] == [True, False]


def test_daily_invoices_that_are_cut_off_in_every_month_leave_the_rest_unknown(shop):
    for month in (6, 7):
        shop.now = datetime(2026, month, 20, 9, tzinfo=UTC)
        rows = "".join(f",m{day},9,2026-0{month}-{day:02},paid\n" for day in range(1, 21))
        load(shop, **{f"m{month}_csv": HEADER + rows})
    assert known(shop) == ["2026-06-01 to 2026-06-20", "2026-07-01 to 2026-07-19"]
