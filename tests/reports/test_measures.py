"""Which measures a table shows, and how it names their difference."""

from decimal import Decimal

import pytest

from billing_assets.cli import output
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.reports.costs import COST_COLUMNS
from billing_assets.reports.markdown import markdown
from billing_assets.reports.measures import difference_notes, for_people, key_in
from billing_assets.reports.report import Column, Report, Section
from tests.connector.exports import june


def cost(vendor, billed, amortized=None, underlying=None, unexplained=0, is_estimated=False):
    amortized = billed if amortized is None else amortized
    underlying = amortized if underlying is None else underlying
    row = {"vendor": vendor, "status": "complete", "unexplained_usd": Decimal(unexplained)}
    for measure, amount in zip(Counting, map(Decimal, (billed, amortized, underlying, underlying)), strict=True):
        row |= {measure.column: amount, key_in(measure, "estimated_cost_usd"): amount * is_estimated}
    return row | {"promotional_credit_usd": Decimal(amortized) - Decimal(underlying)}


ON_CREDITS = cost("gcp", 0, 0, 17957)
YEARLY = cost("vanta", 0, 200, is_estimated=True)
PLAIN = cost("figma", 45, is_estimated=True)


def section(*rows, measure=None):
    return Section("costs", "Cost", (Column("vendor", "Vendor"), *COST_COLUMNS), rows, measure=measure)


def report(*rows):
    return Report(Window.month_of(june(1)), [section(*rows)], difference_notes(rows))


def table(*rows, measure=None):
    shown = for_people(section(*rows, measure=measure))
    cells = [[column.show(row[column.key]) for column in shown.columns[1:-1]] for row in shown.rows]
    return [[column.label for column in shown.columns[1:-1]], *cells]


def test_equal_measures_are_one_figure_and_need_no_note():
    assert table(PLAIN) == [["Cost", "Of which estimated"], ["$45.00", "$45.00"]]
    assert difference_notes([PLAIN, cost("aws", 10, "10.004")]) == []


def test_underlying_goes_beside_billed_where_they_differ():
    assert table(ON_CREDITS, PLAIN) == [
        ["Underlying", "Billed", "Of which estimated", "Difference"],
        ["$17,957.00", "$0.00", "$0.00", "credits"],
        ["$45.00", "$45.00", "$45.00", ""],
    ]


def test_each_measure_has_its_own_estimated_part():
    assert table(YEARLY) == [
        ["Underlying", "Of which estimated", "Billed", "Of which estimated", "Difference"],
        ["$200.00", "$200.00", "$0.00", "$0.00", "prepaid"],
    ]


@pytest.mark.parametrize(("measure", "amount"), [(Counting.BILLED, "$0.00"), (Counting.AMORTIZED, "$200.00")])
def test_a_chosen_measure_is_shown_alone_and_by_name(measure, amount):
    assert table(YEARLY, measure=measure) == [[measure.capitalize(), "Of which estimated"], [amount, amount]]


def test_unknown_cost_stays_unknown_in_both_measures():
    unknown = dict.fromkeys(PLAIN) | {"vendor": "oci", "status": "incomplete"}
    assert table(ON_CREDITS, unknown)[2] == ["unknown", "unknown", "", ""]


def test_csv_has_every_measure_after_the_columns_that_it_always_had():
    header = section(YEARLY, measure=Counting.BILLED).csv().splitlines()[0].split(",")
    assert header[:5] == ["vendor", "cost_usd", "gross_cost_usd", "estimated_cost_usd", "status"]
    assert {"amortized_cost_usd", "promotional_credit_usd", "underlying_cost_usd"} < set(header)


def test_the_note_gives_each_vendors_difference_largest_first():
    assert difference_notes([YEARLY, YEARLY, ON_CREDITS, PLAIN]) == [
        "Billed cost differs from underlying cost by promotional credits and prepayments: "
        "gcp, $17,957.00 paid by promotional credits; vanta, $400.00 paid on other days."
    ]


@pytest.mark.parametrize(("amortized", "notes"), [(900, 1), (1001, 0)])
def test_a_gap_that_nothing_explains_is_never_called_a_prepayment(amortized, notes):
    row = cost("aws", 1000, amortized, unexplained=amortized - 1000)
    assert table(row)[1][-1] == "unexplained"
    assert ["no commitment to explain it" in note for note in difference_notes([row])] == [True] * notes


def test_rows_that_cannot_tell_what_is_unexplained_claim_no_prepayment():
    row = {key: value for key, value in YEARLY.items() if key != "unexplained_usd"}
    assert table(row)[1][-1] == "amortized"
    assert difference_notes([row])[0].endswith("by amortization: vanta, $200.00 more once amortized.")


def test_markdown_shows_both_measures():
    assert "| `gcp` | $17,957.00 | $0.00 | $0.00 | `credits` | `complete` |" in markdown(report(ON_CREDITS))


def test_a_narrow_terminal_keeps_the_table_and_leaves_the_difference_to_the_note(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "55")
    output.show(report(ON_CREDITS))
    printed = capsys.readouterr().out
    assert "───" in printed and "Difference" not in printed and "paid by promotional credits" in printed


@pytest.mark.parametrize("width", range(50, 104, 3))
def test_no_width_of_terminal_cuts_a_cell_short(capsys, monkeypatch, width):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(width))
    output.show(Report(Window.month_of(june(1)), [section(ON_CREDITS, YEARLY | {"status": "unfinished"})]))
    printed = capsys.readouterr().out
    assert "$17,957.00" in printed and "unfinished" in printed
    assert printed.count("$200.00") == 2 or "~$200.00" in printed
