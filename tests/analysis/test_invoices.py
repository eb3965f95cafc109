"""When an invoice is matched, a finding, or too early to judge."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.analysis.invoices import days_of, match_invoices

JUNE = days_of("2026-06")
INVOICES = "".join(f'[[invoices]]\nvendor = "AWS"\nmonth = "2026-06"\ntotal_usd = {total}\n' for total in (900, 100))


def status(site, ours, last_day="final", today=20, start="2026-06-01", close=""):
    site.now = datetime(2026, 7, today, 12, tzinfo=UTC)
    site.configure(f"start_date = {start}\n{close}\n[sources.focus]\npath = 'in/*'\n{INVOICES}")
    days = [SourceDay(day, "focus", "aws", "cost", last_day if day == JUNE.last else "final") for day in JUNE]
    [match] = match_invoices(site.project, JUNE, {("aws", "2026-06"): Decimal(ours)}, days)
    return match.status


@pytest.mark.parametrize(("ours", "expected"), [("995", "matched"), ("994.99", "gap"), ("1005.01", "gap")])
def test_invoices_of_one_month_add_up_and_match_within_half_a_percent(site, ours, expected):
    assert status(site, ours) == expected


def test_the_tolerance_is_the_users_to_set(site):
    assert status(site, 980, close="close.tolerance_usd = 20") == "matched"
    assert status(site, "999.99", close="close = { tolerance_usd = 0, tolerance_percent = 0 }") == "gap"


@pytest.mark.parametrize(
    ("last_day", "today", "expected"),
    [
        ("pending", 1, "not_comparable"),
        ("unfinished", 1, "not_comparable"),
        ("unfinished", 20, "gap"),
        ("missing", 20, "gap"),
    ],
)
def test_a_gap_waits_only_while_the_vendor_may_still_deliver(site, last_day, today, expected):
    assert status(site, 750, last_day, today) == expected


def test_a_month_that_began_before_start_date_is_not_judged(site):
    assert status(site, 750, start="2026-06-10") == "not_comparable"
