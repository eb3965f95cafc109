from datetime import date, timedelta

import pytest

from billing_assets.analysis.forecast.bills import SheetBills
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SourceError
from tests.vendors.sheet.sheets import workbook

HEADER = "vendor,date,months,service,renews,amount\n"
ROWS = [f"v{n},2026-06-{10 + n},,,,100\n" for n in range(8)]
WHOLE = HEADER + "".join(ROWS)
USAGE = 'vendor = "Acme"'


def bills(*rows: str) -> str:
    return HEADER + "".join(f"{row}\n" for row in rows)


def usage(days, services=("api",), amount=10) -> str:
    return "date,service,amount\n" + "".join(f"2026-06-{d:02},{each},{amount}\n" for each in services for d in days)


@pytest.mark.parametrize(
    ("edited", "total"),
    [
        (HEADER + "".join(ROWS[:-1]), 700),
        (HEADER + "".join(ROWS[3:]), 500),
        (HEADER + "".join(reversed(ROWS)), 800),
        (WHOLE.replace("v7,2026-06-17,,,,100", "v9,2026-05-02,,,,10"), 710),
    ],
)
def test_editing_or_deleting_a_row_restates_it(kept, edited, total):
    kept.fetch(WHOLE)
    kept.fetch(edited)
    assert kept.total == total


@pytest.mark.parametrize(
    "damaged", ["", HEADER, HEADER + "".join(ROWS[:5]), WHOLE[:-2], WHOLE[:-9], HEADER + ROWS[1] + ROWS[6]]
)
def test_an_emptied_or_half_saved_file_is_refused(kept, damaged):
    kept.fetch(WHOLE)
    with pytest.raises(SourceError):
        kept.fetch(damaged)


def test_a_file_that_is_cut_among_one_vendors_bills_is_refused_but_the_vendor_may_go(kept):
    last = [f"z,2026-0{month}-03,1,,,50\n" for month in (5, 6, 7)]
    kept.fetch(WHOLE + "".join(last))
    with pytest.raises(SourceError, match="looks cut off"):
        kept.fetch(WHOLE + last[0])
    kept.fetch(WHOLE)
    assert kept.total == 800


def test_a_loss_that_was_meant_is_confirmed_by_the_number_of_rows_left(kept):
    kept.fetch(WHOLE)
    with pytest.raises(SourceError, match="shrunk_to = 5"):
        kept.fetch(HEADER + "".join(ROWS[:5]), "shrunk_to = 4")
    kept.fetch(None, "shrunk_to = 5")
    kept.fetch(None)
    assert kept.total == 500


def test_a_file_may_be_renamed_but_not_vanish(kept, site):
    kept.fetch(WHOLE)
    kept.fetch(bills("w,2026-06-01,,,,1"), name="b.csv")
    (site.folder / "bills/b.csv").rename(site.folder / "bills/c.csv")
    kept.fetch()
    (site.folder / "bills/c.csv").unlink()
    with pytest.raises(SourceError, match=r"c\.csv had 1 bill, and is gone"):
        kept.fetch()
    (site.folder / "bills/a.csv").unlink()
    with pytest.raises(SourceError, match="no file matches"):
        kept.fetch()


def test_a_half_saved_workbook_is_refused(kept):
    with pytest.raises(SourceError, match="half saved"):
        kept.fetch(workbook({"Bills": [["vendor", "date", "amount"]]})[:2000])


def test_an_unchanged_sheet_is_read_once_a_day(kept, site):
    kept.fetch(WHOLE)
    assert not kept.fetch().batches
    site.now += timedelta(days=1)
    kept.fetch()
    assert kept.slices[site.now.date(), "v0"].is_final


@pytest.mark.parametrize(
    ("rows", "awaited", "august"),
    [
        pytest.param(["x,2026-07-03,1,,,50"], None, 50, id="first appearance"),
        pytest.param(["x,2026-06-03,1,,,50"], "2026-07-03", 50, id="late"),
        pytest.param(["x,2026-06-10,1,June,,50", "x,2026-07-02,1,July,,60"], None, 60, id="reworded and early"),
        pytest.param(["x,2026-06-03,1,,,50", "X Inc.,2026-07-03,1,,,50"], None, 50, id="the vendor respelt"),
        pytest.param(["x,2026-05-03,1,,,50", "x,2026-07-15,1,,,500"], None, 500, id="a month skipped"),
        pytest.param(["x,2026-06-03,1,,,50", "x,2026-07-03,,,,50"], None, 50, id="months forgotten"),
        pytest.param(["x,2026-06-03,1,,,50", "x,2026-07-03,,,,900"], "2026-07-03", 50, id="a purchase is not it"),
        pytest.param(["x,2026-06-03,,,,50"], None, 0, id="once"),
        pytest.param(["x,2026-05-03,,,,50", "x,2026-06-04,,,,55"], "2026-07-04", 55, id="monthly by its dates"),
        pytest.param(["x,2026-05-03,,,,50", "x,2026-06-03,,,,900"], None, 0, id="two purchases"),
        pytest.param(["x,2026-06-03,1,a,,5", "x,2026-06-25,1,b,,7", "x,2026-07-03,1,a,,5"], None, 12, id="two plans"),
        pytest.param(["x,2026-07-03,1,a,,5", "x,2026-07-25,1,b,,70"], None, 75, id="two new plans"),
        pytest.param(["x,2026-06-03,1,a,,5", "x,2026-06-03,1,b,,7", "x,2026-07-03,1,c,,12"], None, 12, id="merged"),
        pytest.param(["x,2026-06-03,1,,,50", "x,2026-07-03,12,,,500"], None, 0, id="now yearly"),
        pytest.param(["x,2025-08-03,12,,,500"], None, 500, id="renewal"),
        pytest.param(["x,2025-08-03,12,,,500", "x,2026-07-10,12,,,550"], None, 0, id="renewed early"),
        pytest.param(["x,2025-08-03,12,a,,500", "x,2026-06-10,12,b,,550"], None, 500, id="a second contract"),
        pytest.param(["x,2026-06-03,1,,no,50"], None, 0, id="ended"),
        pytest.param(["x,2026-01-03,1,,,50", "y,2026-07-01,,,,1"], None, 0, id="long gone from a kept sheet"),
        pytest.param(["x,2026-01-03,1,,,50"], "2026-05-01", 50, id="an untouched sheet ends nothing"),
        pytest.param(["x,2026-07-03,1,,,50", "x,2026-08-03,1,,,70", "x,2026-09-03,1,,,"], None, 70, id="typed ahead"),
    ],
)
def test_a_recurring_bill_is_awaited_and_forecast_once(kept, site, rows, awaited, august):
    kept.fetch(bills(*rows))
    today = site.now.date()
    known = SheetBills(kept.bills, site.project.settings.units_per_usd, today, {None: 1})
    assert kept.awaited.get("x") == awaited
    assert known.to_come(Counting.BILLED, Window.month_of(date(2026, 8, 1)), today, (), True) == august


def test_a_vendor_that_the_settings_end_is_not_awaited(kept):
    kept.fetch(bills("Figma,2026-06-03,1,,,50"), 'ended = ["FIGMA"]')
    assert (kept.awaited, kept.total) == ({}, 50)


def test_usage_keeps_the_days_that_a_later_download_leaves_out_or_cuts(kept):
    kept.fetch(usage(range(1, 11), ("api", "db")), USAGE)
    kept.fetch(usage(range(6, 16), ("api", "db")).replace("2026-06-06,db,10\n", ""), USAGE)
    assert kept.total == 300
    assert max(day for day, _ in kept.slices) == date(2026, 6, 15)


def test_two_downloads_of_a_day_count_once_and_two_services_add_up(kept):
    kept.fetch(usage(range(1, 11)), USAGE)
    kept.fetch(usage(range(6, 16), amount=20), USAGE, "b.csv")
    kept.fetch(usage(range(1, 11), ["db"], 1), USAGE, "c.csv")
    assert kept.total == 50 + 200 + 10


def test_usage_that_loses_rows_from_every_day_is_refused(kept):
    kept.fetch(usage(range(1, 11), ("api", "db")), USAGE)
    with pytest.raises(SourceError, match="had 20 rows, and have 10"):
        kept.fetch(usage(range(1, 11)), USAGE)


@pytest.mark.parametrize("last", [5, 13], ids=["the same file", "grown"])
def test_usage_under_a_corrected_date_order_leaves_the_misread_days_unknown(kept, last):
    def written(last):
        return "date,amount\n" + "".join(f"06/{day:02}/2026,10\n" for day in range(5, last + 3))

    kept.fetch(written(5), f'{USAGE}\ndate_order = "dmy"')
    kept.fetch(None if last == 5 else written(last), f'{USAGE}\ndate_order = "mdy"')
    known = [day for (day, _), part in kept.slices.items() if part.proves_day]
    assert sorted(known) == [date(2026, 6, day) for day in range(5, last + 3)]
    assert kept.total == 10 * len(known)


def test_an_old_download_takes_back_no_day_that_a_later_one_corrected_and_left_behind(kept):
    kept.fetch(usage(range(1, 11), amount=1), USAGE, "history.csv")
    kept.fetch(usage(range(6, 16)), USAGE, "recent.csv")
    kept.fetch(usage(range(12, 21)), USAGE, "recent.csv")
    assert kept.total == 5 + 150


def test_but_a_download_that_was_saved_after_the_rolling_one_does(kept):
    kept.fetch(usage(range(6, 16)), USAGE, "recent.csv")
    kept.site.now += DAY
    kept.fetch(usage(range(1, 11), amount=12), USAGE, "history.csv")
    kept.fetch(usage(range(12, 21)), USAGE, "recent.csv")
    assert kept.total == 120 + 100


def test_overwriting_a_wrong_download_takes_its_rows_off_the_days_that_another_file_has(kept):
    kept.fetch(usage(range(1, 11)), USAGE)
    kept.fetch(usage(range(1, 21), ["db"], 99), USAGE, "b.csv")
    kept.fetch(usage(range(11, 21)), f"{USAGE}\nshrunk_to = 20", "b.csv")
    assert kept.total == 200


def test_a_key_that_moves_no_day_keeps_the_whole_of_a_rolling_downloads_first_day(kept):
    kept.fetch(usage(range(1, 11), ("api", "db")), USAGE)
    kept.fetch(usage(range(6, 16), ("api", "db")).replace("2026-06-06,db,10\n", ""), USAGE)
    kept.fetch(None, f'{USAGE}\ndecimal_mark = "."')
    assert kept.total == 300


def test_a_rolling_download_that_begins_at_midday_keeps_the_morning_though_an_older_file_lies_beside_it(kept):
    kept.fetch(usage(range(1, 4)), USAGE, "history.csv")
    kept.fetch(usage(range(4, 11), ("api", "db")), USAGE)
    for last in (15, 16):
        kept.fetch(usage(range(6, last + 1), ("api", "db")).replace("2026-06-06,db,10\n", ""), USAGE)
        assert kept.total == 30 + 20 * (last - 3)


def test_a_row_that_is_deleted_from_the_day_on_which_a_download_always_began_is_gone(kept):
    kept.fetch(usage(range(1, 4)), USAGE, "history.csv")
    kept.fetch(usage(range(4, 11), ("api", "db")), USAGE)
    kept.fetch(usage(range(4, 11), ("api", "db")).replace("2026-06-04,db,10\n", ""), USAGE)
    assert kept.total == 30 + 130


def test_removing_a_wrong_download_brings_back_the_one_before(kept):
    kept.fetch(usage(range(1, 11)), USAGE)
    kept.fetch(usage(range(6, 11), amount=99), USAGE, "b.csv")
    (kept.site.folder / "bills/b.csv").unlink()
    kept.fetch(None, USAGE)
    assert kept.total == 100


def test_usage_under_a_corrected_vendor_counts_once(kept):
    kept.fetch(usage(range(1, 11)), 'vendor = "acne"')
    kept.fetch(None, USAGE)
    assert kept.total == 100
