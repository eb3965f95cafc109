import io
import re
import zipfile
from datetime import date
from decimal import Decimal

import pytest

from billing_assets.core.errors import SettingsError, SourceError
from tests.vendors.sheet.sheets import workbook

HEADER = ["vendor", "date", "amount"]
JUNE_3 = date(2026, 6, 3)


def test_titles_headings_notes_and_totals_are_no_bills(kept):
    sheet = """Software we pay for;;;

Supplier;Invoice date;Total;Cur
June;;;
Figma ;03.06.2026;1.234,50 €;
Total Security Ltd;14.06.2026;(20,00);usd
Figma Total;;1.234,50;
Total June;30.06.2026;1.214,50;
;Grand total;1.214,50;
;;1.214,50;EUR
Prices are without VAT;;;
"""
    delivery = kept.fetch(sheet, 'columns = { vendor = "Supplier", date = "Invoice date", amount = "Total" }')
    assert [(bill.vendor, bill.amount, bill.currency) for bill in kept.bills] == [
        ("figma", Decimal("1234.5"), "EUR"),
        ("total security ltd", -20, "USD"),
    ]
    assert delivery.notes == ["bills/a.csv: left out as totals: rows 7, 8, 9, 10"]


def test_a_total_with_a_date_and_a_name_of_its_own_is_known_by_its_amount(kept):
    rows = [("Total Security", 5), ("Total Security", 5), ("Total software", 10), ("a", 2), ("b", 4), ("All", 16)]
    found = kept.read("vendor,date,amount\n" + "".join(f"{name},2026-06-03,{usd}\n" for name, usd in rows))
    assert [bill[0] for bill in found] == ["total security", "total security", "a", "b"]


@pytest.mark.parametrize(
    ("cell", "keys", "amount", "currency"),
    [
        ("$12,000", "", 12000, "USD"),
        ("$12", 'currency = "CAD"', 12, "CAD"),
        ("$12", 'currency = "EUR"', 12, "USD"),
        ("12", 'currency = "EUR"', 12, "EUR"),
        ("-£12.50", "", Decimal("-12.5"), "GBP"),
        ("CA$ 12", "", 12, "CAD"),
        ("1 200,5 EUR", "", Decimal("1200.5"), "EUR"),
    ],
)
def test_a_sign_beside_an_amount_names_its_currency(kept, cell, keys, amount, currency):
    assert kept.read(f'vendor,date,amount\nx,2026-06-03,"{cell}"\n', keys) == [("x", "2026-06-03", amount, currency)]


def test_currencies_under_an_unknown_header_are_never_taken_for_dollars(kept):
    sheet = "vendor,date,amount,Paid in\nx,2026-06-03,5,eur\ny,2026-06-03,5,USD\n"
    with pytest.raises(SourceError, match="its column Paid in holds EUR"):
        kept.fetch(sheet)
    assert [bill[3] for bill in kept.read(sheet, 'columns = { currency = "Paid in" }')] == ["EUR", "USD"]
    assert [bill[3] for bill in kept.read(sheet, 'currency = "USD"')] == ["USD", "USD"]


def test_the_amounts_header_can_name_the_currency(kept):
    [bill] = kept.read("vendor,date,Net (EUR)\nx,2026-06-03,5\n", 'columns = { amount = "Net (EUR)" }')
    assert bill[3] == "EUR"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,04/06/2026,5,,,", "row 2: date `04/06/2026` could be day first or month first. Set date_order"),
        ('x,2026-06-03,"1,234",,,', "row 2: amount `1,234` may or may not be thousands"),
        ("x,,5,,,", "row 2: date is empty"),
        (",2026-06-03,5,,,", "row 2: vendor is empty"),
        ("x,2026-06-03,,,,", "row 2: amount is empty"),
        ("#REF!,2026-06-03,5,,,", "row 2: vendor is the error #REF!"),
        ("x,2026-06-03,¥500,,,", "row 2: `¥` could be JPY or CNY"),
        ("x,2026-06-03,5 CHF,,,", "row 2 is in CHF, which has no rate"),
        ("x,2026-06-03,5,1.5,,", "row 2: 1.5 is not a whole number of months"),
        ("x,2026-06-03,5,,2026-06-03,", "row 2: its period has a start and no end"),
        ("x,2026-06-03,5,,2026-06-03,2026-06-01", "ends before it starts"),
        ("x,2026-06-03,5,12,2026-06-01,2026-06-30", "is not 12 months long"),
    ],
)
def test_a_row_that_cannot_be_read_for_sure_is_refused_by_name(kept, row, cause):
    with pytest.raises(SourceError, match=re.escape(cause)):
        kept.fetch(f"vendor,date,amount,months,period_start,period_end\n{row}\n")


@pytest.mark.parametrize(
    ("cells", "period", "months"),
    [
        ("12,,", "2026-06-03 to 2027-06-02", 12),
        ("1,2026-05-01,", "2026-05-01 to 2026-05-31", 1),
        (",2026-03-01,2027-02-28", "2026-03-01 to 2027-02-28", 12),
        (",2026-03-01,2027-03-01", "2026-03-01 to 2027-02-28", 12),
        (",,2026-06-12", "2026-06-03 to 2026-06-12", 0),
        (",,", "2026-06-03", 0),
    ],
)
def test_a_period_includes_its_end_unless_that_is_the_next_ones_start(kept, cells, period, months):
    kept.fetch(f"vendor,date,amount,months,period_start,period_end\nx,2026-06-03,5,{cells}\n")
    assert [(str(bill.period), bill.every_months) for bill in kept.bills] == [(period, months)]


def test_a_workbooks_numbers_are_what_was_typed_whatever_its_text_cells_use(kept):
    rows = [HEADER, ["a", JUNE_3, 0.1 + 0.2], ["b", JUNE_3, 1.234], ["c", "03.06.2026", "1.234,5"], [1.5, JUNE_3, 1e3]]
    found = kept.read(workbook({"Bills": rows}), 'decimal_mark = ","')
    amounts = {"a": Decimal("0.3"), "b": Decimal("1.234"), "c": Decimal("1234.5"), "1.5": 1000}
    assert {vendor: amount for vendor, _, amount, _ in found} == amounts


def test_a_cells_format_names_its_currency(kept):
    formats = ["[$€-407]#,##0.00", '_-"£"* #,##0.00_-;[Red]\\-"£"0', "[$-409]0.00", "0.00\\ [$CAD]", '"$"0_);("$"0)']
    rows = [HEADER, *([f"v{n}", JUNE_3, -12.5] for n in range(len(formats)))]
    found = kept.read(workbook({"Bills": rows}, {f"C{n + 2}": each for n, each in enumerate(formats)}))
    assert [bill[2:] for bill in found] == [(Decimal("-12.5"), code) for code in ("EUR", "GBP", "USD", "CAD", "USD")]


def test_a_formula_gives_the_result_that_was_saved(kept):
    content = workbook({"Bills": [[*HEADER, "months"], ["a", JUNE_3, "=19.99*3", '=IF(1,"")']]})
    with zipfile.ZipFile(io.BytesIO(content)) as plain, zipfile.ZipFile(saved := io.BytesIO(), "w") as calculated:
        for name in plain.namelist():
            part = re.sub(rb"(\*3</f>)<v ?/?>(</v>)?", rb"\1<v>59.969999999999992</v>", plain.read(name))
            calculated.writestr(name, part.replace(b'<c r="D2"', b'<c r="D2" t="str"'))
    assert kept.read(saved.getvalue()) == [("a", "2026-06-03", Decimal("59.97"), "USD")]


def test_a_formula_without_a_saved_result_is_refused_unless_it_is_the_total(kept):
    assert len(kept.read(workbook({"Bills": [HEADER, ["a", JUNE_3, 5], ["Total", None, "=SUM(C2:C2)"]]}))) == 1
    with pytest.raises(SourceError, match="tab Bills: row 4: months is a formula with no saved result"):
        kept.fetch(workbook({"Bills": [["Bills"], [], [*HEADER, "months"], ["a", JUNE_3, 5, "=6*2"]]}))


def test_every_visible_tab_of_bills_is_read_and_none_twice(kept):
    tabs = {"Notes": [["Ask finance"]], "Blank": [], "A": [HEADER, ["a", JUNE_3, 1]], "B": [HEADER, ["b", JUNE_3, 2]]}
    tabs["All"] = [HEADER, ["a", JUNE_3, 1], ["b", JUNE_3, 2]]
    assert len(kept.read(workbook(tabs, hidden=["All"]))) == 2
    with pytest.raises(SourceError, match=r"tab All: row 2 and .* tab A: row 2 are both a's bill"):
        kept.fetch(workbook(tabs))
    assert len(kept.read(None, 'tabs = ["All"]')) == 2
    with pytest.raises(SourceError, match="it has no tab Bills"):
        kept.fetch(None, 'tabs = ["Bills"]')


def test_a_mapped_column_must_be_there_and_be_known(kept):
    with pytest.raises(SourceError, match=r"no column Term\. Its columns are vendor, date, amount"):
        kept.fetch("vendor,date,amount\nx,2026-06-03,5\n", 'columns = { months = "Term" }')
    with pytest.raises(SettingsError, match="Did you mean `months`"):
        kept.fetch(None, 'columns = { month = "Term" }')
