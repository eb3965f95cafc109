from decimal import Decimal

import pytest

FIGMA = """
start_date = 2026-06-01
[[fixed_fees]]
vendor = "Figma"
monthly_usd = 100
from = 2026-05-01
"""
NOTION = '[[fixed_fees]]\nvendor = "notion"\nmonthly_usd = 30\nfrom = 2026-06-11\nto = 2026-06-20\n'
JUNE = "usage_date < date '2026-07-01'"


@pytest.mark.slow
@pytest.mark.lean
def test_a_fee_sums_to_its_month_exactly_and_goes_when_it_is_removed(site):
    site.configure(FIGMA + NOTION).load()
    assert site.total(where=f"vendor = 'figma' and {JUNE}") == Decimal(100)
    assert site.total("billing_marts.daily_cost_by_vendor", "vendor = 'notion'") == Decimal(10)

    site.configure(FIGMA).load()
    assert site.total("billing_marts.daily_cost_by_vendor", JUNE) == Decimal(100)
    assert site.build() == []
