"""What is stored follows a change in how an export is read."""

import pytest

from tests.connector.exports import FOCUS, days, focus_row, hours, ingest, june, loaded


def test_a_corrected_date_order_moves_the_cost_instead_of_doubling_it(site, put):
    put("a.csv", [focus_row(1, ChargePeriodStart="6/7/26", ChargePeriodEnd="", BillingPeriodStart="6/7/26")])
    site.configure(FOCUS + 'date_order = "dmy"')
    assert loaded(site) == {36: 1}
    site.configure(FOCUS + 'date_order = "mdy"')
    assert loaded(site) == {7: 1, 36: 0}


def test_a_corrected_date_order_moves_the_cost_of_a_file_that_has_grown_meanwhile(site, put):
    def rows(*written):
        return [focus_row(1, ChargePeriodStart=day, ChargePeriodEnd="") for day in written]

    put("a.csv", rows("6/6/26", "6/7/26"))
    site.configure(FOCUS + 'date_order = "dmy"')
    assert {day: cost for day, cost in loaded(site).items() if cost} == {6: 1, 36: 1}
    put("a.csv", rows("6/6/26", "6/7/26", "6/8/26"))
    site.configure(FOCUS + 'date_order = "mdy"')
    assert {day: cost for day, cost in loaded(site).items() if cost} == {6: 1, 7: 1, 8: 1}
    newest = "qualify row_number() over (partition by usage_date, scope order by sequence desc) = 1"
    [known] = site.query(f"select max(usage_date) as last from (from ops.load_ledger {newest}) where proves_day")
    assert known["last"] == june(8)


def test_a_new_provider_takes_over_the_days_that_the_file_still_has_and_no_others(site, put):
    put("a.csv", days(1, 14, ProviderName=""))
    ingest(site.configure(FOCUS + 'provider = "ovh"'))
    put("a.csv", days(10, 15, ProviderName=""))
    assert loaded(site.configure(FOCUS + 'provider = "ovhcloud"')) == dict.fromkeys(range(1, 16), 1)


@pytest.mark.parametrize(("key", "second"), [("allow_repeated_rows", 1), ("append_only", 2)])
def test_a_key_that_makes_files_add_up_reaches_those_that_were_read(site, put, key, second):
    put("east.csv", days(1, 3))
    put("west.csv", days(1, 3, cost=second))
    ingest(site.configure(FOCUS))
    assert loaded(site.configure(f"{FOCUS}{key} = true")) == dict.fromkeys((1, 2, 3), 1 + second)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "append_only = true"),
        ("", 'decimal_mark = "."'),
        ("append_only = true", "append_only = true\ndate_order = 'dmy'"),
    ],
)
def test_a_new_key_loses_nothing_that_a_file_held_before_it_was_overwritten_with_new_rows(site, put, before, after):
    put("a.csv", hours(1, 0, 11))
    ingest(site.configure(FOCUS + before))
    put("a.csv", hours(1, 12, 23))
    assert loaded(site.configure(FOCUS + after)) == {1: 24}
