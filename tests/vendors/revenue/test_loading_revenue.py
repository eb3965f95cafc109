"""What is stored of revenue, as exports come, overlap, change and go. Nothing here builds."""

import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from billing_assets.core.days import DAY, runs_of
from billing_assets.core.errors import SettingsError
from billing_assets.pipeline.ingest.ledger import read_state
from billing_assets.pipeline.ingest.load import fetch_context, load_source
from billing_assets.warehouse.stored_format import current_loads_sql

SETTINGS = 'start_date = 2026-06-01\n[revenue]\npath = "revenue"\n'
RATES = "".join(f'[[currency_rates]]\ncurrency = "{code}"\nper_usd = 2\n' for code in ("EUR", "JPY", "KWD"))
HEADER = "invoice_id,merchant_id,amount,date,status\n"
STRIPE = """
[revenue.columns]
invoice_id = "id"
merchant_id = "Customer"
amount = "Total"
tax = "Tax"
date = "Date (UTC)"
period_start = "Minimum Line Item Period Start (UTC)"
period_end = "Maximum Line Item Period End (UTC)"
"""
STRIPE_EXPORT = """\
id,Customer,Customer Name,Customer Email,Status,Currency,Tax,Total,Date (UTC),Minimum Line Item Period Start (UTC),Maximum Line Item Period End (UTC)
in_1,cus_a,Ada Example,ada@example.com,paid,usd,18.60,111.60,2026-06-15 10:30,2026-06-15 10:30,2026-07-15 10:30
in_2,cus_b,Bo Example,bo@example.com,open,eur,,50.00,2026-07-01 00:05,2026-06-01 00:00,2026-06-30 23:59
in_3,cus_b,Bo Example,bo@example.com,void,eur,,500.00,2026-07-01 00:00,2026-06-01 00:00,2026-06-30 23:59
in_4,cus_c,Cy Example,cy@example.com,draft,usd,,70.00,,,
in_5,cus_c,Cy Example,cy@example.com,uncollectible,usd,,70.00,2026-06-02 08:00,2026-06-02 08:00,2026-06-02 08:00
"""  # noqa: E501


def stored(site, columns="merchant_id, amount"):
    with site.project.warehouse() as warehouse:
        rows = warehouse.query(
            f"select {columns} from billing_raw.revenue_lines_raw "
            f"inner join ({current_loads_sql(warehouse)}) using (source, usage_date, scope, load_id) order by all"
        )
    return [tuple(row.values()) for row in rows]


def load(site, **files):
    """Each file is saved a minute after the last. Returns what the run says."""
    for name, content in files.items():
        site.now += DAY / 1440
        site.write(f"revenue/{name.replace('_', '.')}", content)
    project = site.project
    return str(load_source(project, project.sources[0]))


def known(site):
    with site.project.warehouse() as warehouse:
        return list(map(str, runs_of(read_state(warehouse, "revenue").final_days())))


def invoices(*days, amount=10):
    return HEADER + "".join(f"in{day},m{day},{amount},2026-06-{day:02},paid\n" for day in days)


@pytest.fixture
def shop(site):
    return site.configure(SETTINGS + RATES)


def test_stripes_export_gives_issued_invoices_without_tax_over_their_periods_and_keeps_no_names(site):
    site.configure(SETTINGS + 'merchants = { cus_a = "shop-a" }\n' + STRIPE + RATES)
    load(site, invoices_csv=STRIPE_EXPORT)
    assert stored(site, "merchant_id, amount, currency, usage_date, period_end") == [
        ("cus_b", 50, "EUR", date(2026, 6, 1), date(2026, 7, 1)),
        ("shop-a", 93, "USD", date(2026, 6, 15), date(2026, 7, 15)),
    ]
    assert "xample" not in str(
        [site.query(f"from {each}") for each in ("billing_raw.revenue_lines_raw", "ops.source_memos")]
    )
    with fetch_context(site.project) as context:
        assert "2 rows for 2 merchants" in site.project.sources[0].probe(context)


def _parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), out := io.BytesIO())
    return out.getvalue()


def _workbook(rows):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    tab = book.create_sheet("Invoices")
    for row in [list(rows[0]), *(list(each.values()) for each in rows)]:
        tab.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a_parquet", _parquet),
        ("a_xlsx", _workbook),
        ("a_jsonl", lambda rows: "".join(json.dumps(row, default=str) + "\n" for row in rows)),
    ],
)
def test_every_format_gives_the_same_lines(shop, name, write):
    rows = [
        {"merchant_id": 12.0, "amount": 1234.56, "currency": "eur", "date": date(2026, 6, 3)},
        {"merchant_id": None, "amount": -0.1, "currency": "USD", "date": date(2026, 6, 4)},
    ]
    load(shop, **{name: write(rows)})
    assert stored(shop, "merchant_id, amount, currency") == [
        ("12", Decimal("1234.56"), "EUR"),
        (None, Decimal("-0.1"), "USD"),
    ]


def test_minor_units_follow_the_currency_and_a_sign_names_one(site):
    site.configure(SETTINGS + "minor_units = true\n" + RATES)
    rows = "a,9300,usd,2026-06-03\nb,9300,jpy,2026-06-03\nc,9300,kwd,2026-06-03\nd,€9300,,2026-06-03\n"
    load(site, a_csv=f"merchant_id,amount,currency,date\n{rows}")
    assert stored(site, "merchant_id, amount, currency") == [
        ("a", 93, "USD"), ("b", 9300, "JPY"), ("c", Decimal("9.3"), "KWD"), ("d", 93, "EUR"),
    ]  # fmt: skip
    site.write("revenue/b.csv", "merchant_id,amount,date\na,93.50,2026-06-04\n")
    assert "not in minor units" in site.ingest()["revenue"]


def test_an_export_of_refunds_is_taken_off_once_however_often_it_is_restated(site):
    refunds = 'path = "revenue/back*"\ncolumns = { invoice_id = "id", amount = "Amount Refunded", date = "On" }\n'
    site.configure(f"{SETTINGS}[revenue.refunds]\n{refunds}")
    header = "id,merchant_id,Amount Refunded,On,Status\n"
    load(site, a_csv=invoices(3), back_csv=f"{header}ch1,m3,2,2026-06-05,Refunded\nch2,m4,0,,Paid\n")
    assert stored(site) == [("m3", -2), ("m3", 10)]
    load(site, back2_csv=f"{header}ch1,m3,6,2026-06-09,Refunded\n")
    assert stored(site) == [("m3", -6), ("m3", 10)]


def test_an_invoice_in_two_exports_counts_once_as_the_newer_has_it(shop):
    load(shop, a_csv=invoices(1, 2, 3))
    load(shop, b_csv=invoices(2, 3, 4).replace("2026-06-02,paid", "2026-06-02,void").replace("m3,10", "m3,12"))
    expected = [("m1", 10), ("m3", 12), ("m4", 10)]
    assert stored(shop) == expected
    assert load(shop, older_csv=invoices(1, 2, 3)) == "nothing new"
    assert stored(shop) == expected


def test_without_ids_the_merchant_and_days_tell_an_invoice_and_a_doubt_is_named(shop):
    header = "merchant_id,amount,date\n"
    load(shop, a_csv=f"{header}m,10,2026-06-01\nm,10,2026-06-01\nm,5,2026-06-02\n")
    said = load(shop, b_csv=f"{header}m,7,2026-06-02\nm,-1,2026-06-02\n")
    assert stored(shop, "amount") == [(-1,), (7,), (10,), (10,)]
    assert "map invoice_id" in said


def test_what_a_rolling_or_deleted_export_held_stays_until_it_is_forgotten(shop):
    load(shop, a_csv=invoices(1, 2, 3) + "late,m3b,10,2026-06-03,paid\n")
    load(shop, a_csv=invoices(3, 4), b_csv=invoices(9))
    (shop.folder / "revenue/b.csv").unlink()
    load(shop)
    assert [merchant for merchant, _ in stored(shop)] == ["m1", "m2", "m3", "m3b", "m4", "m9"]
    shop.configure(SETTINGS + 'forget = ["revenue/a.csv", "revenue/b.csv"]\n')
    load(shop)
    assert stored(shop) == [("m3", 10), ("m4", 10)]


def test_a_row_deleted_from_a_file_is_withdrawn_even_after_a_rename(shop):
    load(shop, a_csv=invoices(1, 2, 3))
    (shop.folder / "revenue/a.csv").rename(shop.folder / "revenue/b.csv")
    load(shop)
    load(shop, b_csv=invoices(1, 3))
    assert stored(shop) == [("m1", 10), ("m3", 10)]


def test_a_file_that_lost_many_rows_is_refused_and_nothing_is_lost(shop):
    load(shop, a_csv=invoices(*range(1, 21)))
    shop.write("revenue/a.csv", invoices(1, 7, 20))
    assert "had 20 rows for its days, and has 3" in shop.ingest()["revenue"]
    assert len(stored(shop)) == 20


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{HEADER}1,ada@example.com,5,2026-06-01,paid\n", "has an e-mail address in merchant_id"),
        (f"{HEADER}1,m,Ada Example,2026-06-01,paid\n", "row 2: amount is not a number"),
        (f"{HEADER}1,m,5,ada@example.com,paid\n", "row 2: date is not a date"),
        (f"{HEADER}1,m,5,2026-06-01,Ada Example\n", "has a status that is not known"),
        (f"{HEADER}1,m,5,2026-06-01,refunded\n", 'data row 1 has a status, "refunded",'),
        (f"{HEADER}1,m,5,2026-06-01,paid,Ada Example,more\n", "row 2"),
        ("1,Ada Example,ada@example.com,5,2026-06-01\n2,Bo Example,b@example.com,5,2026-06-01\n", "has no column"),
        ("merchant_id,amount,date,currency\nm,5,2026-06-01,Ada Example\n", "is not a currency"),
        ("merchant_id,amount,date,currency\nm,5,2026-06-01,GBP\n", "GBP, which has no rate"),
        ("merchant_id,amount,date,currency\nm,€5,2026-06-01,USD\n", "currency is USD, but the amount has the sign €"),
        ("merchant_id,amount,date\nm,5,2026-06-01\nTotal,5,\n", "has no date"),
        ("merchant_id,amount,date\nm,,2026-06-01\n", "has no amount"),
        ("merchant_id,amount,date,period_start,period_end\nm,5,2026-06-01,2026-06-09,2026-06-01\n", "ends before"),
    ],
)
def test_a_bad_export_is_refused_with_its_cause_and_without_personal_data(shop, content, cause):
    shop.write("revenue/a.csv", content)
    error = shop.ingest()["revenue"]
    assert "revenue/a.csv" in error
    assert cause in error
    assert "xample" not in error.lower()
    assert stored(shop) == []


def test_a_mapped_column_of_tax_must_be_there(site):
    site.configure(SETTINGS + 'columns = { tax = "VAT" }\n').write("revenue/a.csv", invoices(1))
    assert "has no column VAT" in site.ingest()["revenue"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("[revenue]", "set either `table` or `path`"),
        ('[revenue]\npath = "a"\ncolumns = { merchant = "x" }', "Did you mean `merchant_id`"),
        ('[sources.revenue]\npath = "a"', "under \\[revenue\\]"),
        ('[margin]\noverhead = { environ = "dev" }', "unknown key `environ`"),
    ],
)
def test_wrong_settings_name_the_fix(site, settings, cause):
    with pytest.raises(SettingsError, match=cause):
        _ = site.configure(f"start_date = 2026-06-01\n{settings}").project


PERIODS = "merchant_id,amount,date,period_start,period_end\n"


def test_an_invoice_dated_ahead_does_not_make_an_old_export_the_newest(shop):
    shop.now = datetime(2026, 6, 4, 9, tzinfo=UTC)
    load(shop, a_csv=invoices(1, 2) + "next,m9,10,2026-12-01,draft\n")
    shop.now += 9 * DAY
    load(shop, b_csv=invoices(1, 2, 8).replace("2026-06-02,paid", "2026-06-02,void"))
    assert stored(shop) == [("m1", 10), ("m8", 10)]


@pytest.mark.parametrize("is_first_loaded", [True, False])
def test_invoice_numbers_that_start_again_are_refused_and_replace_nothing(shop, is_first_loaded):
    shop.write("revenue/a.csv", f"{HEADER}1,m,10,2026-06-01,paid\n")
    if is_first_loaded:
        load(shop)
    shop.write("revenue/b.csv", f"{HEADER}1,other,20,2026-07-01,paid\n")
    assert "revenue/a.csv and revenue/b.csv have the same invoice_id" in shop.ingest()["revenue"]
    assert stored(shop) == [("m", 10)] * is_first_loaded


def test_an_invoice_may_move_to_another_merchant_or_day(shop):
    load(shop, a_csv=invoices(1, 2))
    load(shop, b_csv=f"{HEADER}in1,other,10,2026-06-01,paid\nin2,m2,10,2026-06-05,paid\n")
    assert stored(shop) == [("m2", 10), ("other", 10)]


def test_a_period_from_a_1st_to_a_months_last_day_includes_that_day(shop):
    periods = [("06-01", "06-30"), ("06-01", "12-31"), ("06-01", "07-01"), ("06-02", "06-30")]
    load(shop, a_csv=PERIODS + "".join(f"m{n},9,2026-06-01,2026-{a},2026-{b}\n" for n, (a, b) in enumerate(periods)))
    ends = [str(end) for _, end in stored(shop, "merchant_id, period_end")]
    assert ends == ["2026-07-01", "2027-01-01", "2026-07-01", "2026-06-30"]
