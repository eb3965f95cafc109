"""Moving `start_date` forward leaves nothing behind in the marts, and moving it back brings it all again."""

from datetime import date

import pytest

from billing_assets.core.days import DAY, Window
from tests.harness import Site
from tests.warehouse.bigquery.reads import faults, with_reads
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.slow

FIRST, LATER = date(2026, 6, 28), date(2026, 7, 18)
EVER = "between date '2010-01-01' and date '2030-01-01'"


def start_on(site, first):
    site.configure(f"start_date = {first}\n[[fixed_fees]]\nvendor = 'figma'\nmonthly_usd = 31\nfrom = 2026-01-01")
    site.load()


def first_days(reader, tables):
    """Of each derived table that has rows."""
    firsts = {}
    for table in tables:
        is_as_of = any(word in table for word in ("monthly", "rolling", "30d", "forecast", "credit_balances"))
        day = "as_of_date" if is_as_of else "usage_date"
        [row] = reader.query(f"select min({day}) as first_day from {reader.table(table)} where {day} {EVER}")
        firsts[table] = row["first_day"]
    return {table: first for table, first in firsts.items() if first}


def stored_first_days(site):
    with site.project.warehouse() as warehouse:
        derived = [name for name in warehouse.existing_tables() if "billing_marts." in name or ".fact_" in name]
        return first_days(warehouse, derived)


def test_no_table_or_published_file_keeps_earlier_rows_and_moving_back_restores_them(tmp_path):
    site = Site(tmp_path)
    start_on(site, FIRST)
    before, total = stored_first_days(site), site.total()
    assert len(before) > 10 and set(before.values()) == {FIRST}

    start_on(site, LATER)
    assert stored_first_days(site) == dict.fromkeys(before, LATER)
    with site.project.reader() as reader:
        assert set(first_days(reader, [name for name in before if "marts" in name]).values()) == {LATER}
    assert site.build() == []

    start_on(site, FIRST)
    assert (stored_first_days(site), site.total()) == (before, total)


def test_on_bigquery_too_and_a_routine_run_opens_no_earlier_partition(tmp_path):
    site = BigQuerySite(tmp_path)
    start_on(site, FIRST)
    start_on(site, LATER)
    firsts = stored_first_days(site)
    assert len(firsts) > 10 and set(firsts.values()) == {LATER}

    so_far = len(site.sent())
    site.now += DAY
    site.load()
    routine = [read for _, reads in with_reads(site.sent()[so_far:]) for read in reads if read.day_column]
    assert routine and not any(read.touches(day) for read in routine for day in Window(FIRST, LATER))
    assert faults(site.sent(), site.project.settings.warehouse.maximum_bytes_billed) == set()
    site.analyze_sent()
