from datetime import date
from decimal import Decimal

import pytest

from billing_assets.core.days import Window, runs_of
from billing_assets.core.money import dollars, plain
from billing_assets.reports.report import Column, Section


@pytest.mark.parametrize(
    ("amount", "shown"),
    [
        ("1234.565", "$1,234.57"),
        ("0", "$0.00"),
        ("-0E-9", "$0.00"),
        ("0.00213", "$0.0021"),
        ("0.05", "$0.05"),
        ("-0.000032", "-$0.000032"),
        ("0.0999", "$0.10"),
    ],
)
def test_small_amounts_keep_enough_digits_to_be_read(amount, shown):
    assert dollars(Decimal(amount)) == shown


def test_unknown_is_never_shown_as_zero():
    assert dollars(None) == "unknown"


def test_data_formats_carry_every_digit_and_no_exponent():
    assert plain(Decimal("5E-9")) == "0.000000005"
    assert plain(Decimal("123456789012345678901.123456789")) == "123456789012345678901.123456789"


def test_csv_keeps_negative_amounts_as_numbers_and_formulas_as_text():
    columns = [Column("name", "Name"), Column("cost", "Cost", "money")]
    section = Section("s", "S", columns, [{"name": "=cmd()", "cost": Decimal(-1)}])
    assert section.csv().splitlines()[1] == "'=cmd(),-1.000000000"


def test_a_carriage_return_in_a_name_starts_no_row_of_csv():
    section = Section("s", "S", [Column("name", "Name")], [{"name": "vm\r=cmd()"}])
    assert section.csv() == 'name\n"vm\n=cmd()"\n'


def test_a_month_has_its_own_length():
    assert [len(Window.month_of(date(year, 2, 28))) for year in (2027, 2028)] == [28, 29]
    assert Window.month_of(date(2026, 12, 31)).end == date(2027, 1, 1)


def test_days_close_together_form_one_window():
    days = [date(2026, 6, day) for day in (1, 2, 5, 20)]
    assert [str(w) for w in runs_of(days, bridge=2)] == ["2026-06-01 to 2026-06-05", "2026-06-20"]
