"""One June, closed and then changed. Each stage is built once, and the tests judge what was seen."""

import json
import random
import shutil
from copy import deepcopy
from decimal import Decimal
from types import SimpleNamespace
from unittest import mock

import pytest

from billing_assets.warehouse.duckdb.store import DuckDbWarehouse
from billing_assets.warehouse.tables.statements import STATEMENT_ENTRIES
from tests.analysis.close.books import Books, by, summed
from tests.connector.exports import focus_row, gcp_row, june
from tests.harness import Site

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unpublished")]

JUNE = ("close", "2026-06")


def sale(day, amount):
    return {"invoice_id": f"in-{day}", "merchant_id": "shop", "amount": amount, "currency": "EUR", "date": june(day)}


def copy_of(books, folder):
    copy = deepcopy(books)
    shutil.copytree(books.site.folder, folder / "site")
    copy.site = Site(folder / "site", books.site.now, lean=True)
    return copy


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Its revenue stops in mid-June, and must neither hold up a close nor show in any figure."""
    books = Books(Site(tmp_path_factory.mktemp("open"), lean=True))
    books.revenue = [sale(3, 7000)]
    books.run()
    return books


@pytest.fixture
def books(built, tmp_path):
    return copy_of(built, tmp_path)


@pytest.fixture(scope="module")
def changed(built, tmp_path_factory):
    """Closed, and then changed by two vendors, a rule, a rate and two fees in one run."""
    books = copy_of(built, tmp_path_factory.mktemp("changed"))
    assert books.billing(*JUNE)[0] == 0
    frozen = books.report()
    books.aws.append(focus_row(12, 40, ResourceId="db", ServiceName="Backups"))
    books.gcp.append(gcp_row(20, -8, exported=40, cost_type="adjustment"))
    books.apps["vm"], books.rate, books.fees = "shop", "0.75", {"figma": 45, "linear": 60}
    books.revenue.append(sale(14, 900))
    books.deliver()
    books.site.check()
    before_the_build = books.alerts()
    books.site.build()
    unchecked = books.report()
    checks = [books.site.check(), books.run()]
    return SimpleNamespace(
        books=books, frozen=frozen, before_the_build=before_the_build, unchecked=unchecked, checks=checks
    )


def test_a_statement_goes_by_invoice_month_and_bridges_from_the_days_of_usage(changed):
    report = changed.frozen
    assert by(report["rows"], "vendor") == {"aws": 450, "figma": 30, "gcp": 68, "hetzner": 300}
    assert by(report["rows"], "app") == {"api": 150, "web": 600, "unattributed": 98}
    steps = ("usage_cost_usd", "invoiced_elsewhere_usd", "other_months_usd", "cost_usd", "credits_usd", "tax_usd")
    [gcp] = [row for row in report["rows"] if row["vendor"] == "gcp"]
    assert [Decimal((gcp | report["bridge"][0])[name]) for name in steps] == [74, -7, 1, 68, -3, 6]
    assert report["changes"] == []


def test_an_estimate_is_not_passed_off_as_a_bill(changed):
    assert by(changed.frozen["rows"], "vendor", amount="billed_usd")["figma"] == 0
    assert "$30.00 of the total is our estimate, not a bill." in changed.frozen["notes"]


def test_the_statement_stays_as_it_was_frozen(changed):
    assert changed.books.report()["rows"] == changed.frozen["rows"]


@pytest.mark.parametrize("table", ["rows", "by_vendor", "bridge", "invoices", "changes", "totals", "closes"])
def test_each_part_downloads_as_csv_and_is_empty_until_the_close(built, changed, table):
    rows = [{name: value or "" for name, value in row.items()} for row in changed.books.report()[table]]
    assert (changed.books.csv(table), built.csv(table)) == (rows, [])


def test_an_unknown_table_is_refused_with_the_names_to_use(changed):
    status, said = changed.books.billing("report", "close", "--table", "brige")
    assert (status != 0, "rows, by_vendor, bridge" in said) == (True, True)


def test_each_of_several_causes_in_one_run_gets_its_own_dollars(changed):
    changes = changed.books.report()["changes"]
    assert by(changes, "cause", "vendor", "app") == {
        ("vendor", "aws", "api"): 40,
        ("vendor", "gcp", "unattributed"): 0,
        ("rate", "hetzner", "shop"): 60,
        ("fee", "figma", "unattributed"): 15,
        ("fee", "linear", "unattributed"): 60,
        **{("rule", vendor, "web"): -300 for vendor in ("aws", "hetzner")},
        **{("rule", vendor, "shop"): 300 for vendor in ("aws", "hetzner")},
    }
    assert summed([*changed.frozen["rows"], *changes]) == changed.books.current()


def test_a_correction_on_a_later_invoice_is_listed_and_leaves_the_total_alone(changed):
    [row] = [row for row in changed.books.report()["changes"] if row["vendor"] == "gcp"]
    assert (Decimal(row["cost_usd"]), Decimal(row["usage_cost_usd"]), row["detail"]) == (
        0,
        -8,
        "on the 2026-07 invoice",
    )


def test_the_list_is_whole_before_any_check_has_run(changed):
    assert [row | {"seen_at": None} for row in changed.books.report()["changes"]] == changed.unchecked["changes"]


def test_the_changes_are_alerted_once_and_only_when_built(changed):
    [alert] = changed.books.alerts()
    assert (changed.before_the_build, alert["title"]) == ([], "The closed month 2026-06 has changed by +$175.00")
    for words in ('Rule: "vm" moved $600.00', "Vendor: aws +$40.00 (Backups)", "Rate: hetzner +$60.00", "Fee: linear"):
        assert words in alert["body"]
    assert [results["closed_months"].passed for results in changed.checks] == [False, True]


def test_past_days_that_changed_sum_to_the_whole_change_with_a_new_vendor_in_it(changed):
    report, moved = (
        changed.books.report("reconciliation"),
        {"aws": 40, "gcp": -8, "hetzner": 60, "figma": 15, "linear": 60},
    )
    days = [row for row in report["restated"] if row["usage_date"][:7] == "2026-06"]
    sums = [row for row in report["restated_months"] if row["month"] == "2026-06"]
    assert [by(rows, "vendor", amount="change_usd") for rows in (days, sums)] == [moved, moved]


def test_people_get_the_sum_of_many_changed_days_and_no_row_for_each(changed):
    said = changed.books.billing("report", "reconciliation", "--from", "2026-06-01", "--to", "2026-06-30")[1]
    assert ("2026-06 by +$167.00" in said, "2026-06-17" in said) == (True, False)
    assert "2026-06-17" in changed.books.billing("report", "reconciliation", "--table", "restated")[1]


def test_a_late_charge_that_credits_pay_for_is_alerted_and_shows_its_dollars(books):
    assert books.billing(*JUNE)[0] == 0
    books.gcp.append(gcp_row(12, 500, credits=[{"name": "Start-up", "type": "PROMOTION", "amount": -500}]))
    books.run()
    [alert] = books.alerts()
    assert "Vendor: gcp +$500.00 before credits" in alert["body"]
    assert "-$500.00" in books.billing("report", "close", "--table", "changes")[1]


def test_an_invoice_that_comes_after_the_close_is_tied_out_by_closing_again(books):
    assert books.billing(*JUNE)[0] == 0
    frozen = books.report()
    books.invoices = {"aws": 600}
    books.configure()
    assert any("invoices in the settings have changed" in note for note in books.report()["notes"])
    status, said = books.billing(*JUNE)
    assert (status, "$150.00 less" in said, books.report()["invoices"]) == (1, True, [])

    books.invoices = {"aws": 450}
    books.configure()
    assert books.billing(*JUNE)[0] == 0
    report = books.report()
    assert (report["rows"], [row["status"] for row in report["invoices"]]) == (frozen["rows"], ["matched"])
    assert not any("have changed" in note for note in report["notes"])
    assert "nothing has changed since" in books.billing(*JUNE)[1]


def test_a_company_with_a_sheet_of_bills_and_yearly_fees_closes_without_force(books):
    books.more = '[sources.sheet]\npath = "bills.csv"\n'
    books.more += '[[fixed_fees]]\nvendor = "notion"\namount = 3650\nevery = "year"\nfrom = 2026-02-10'
    bills = "vendor,date,amount,period_start,period_end\nVanta,2026-03-01,365,2026-03-01,2027-02-28\n"
    books.site.write(
        "bills.csv", f"{bills}Fly,2026-06-02,31,2026-05-01,2026-05-31\nFly,2026-07-02,60,2026-06-01,2026-06-30\n"
    )
    books.invoices = {"fly": 31, "figma": 30}
    books.run()
    assert books.billing(*JUNE)[0] == 0
    report = books.report()
    rows = [row for row in report["rows"] if row["vendor"] in ("fly", "notion", "vanta")]
    assert by(rows, "vendor") == {"fly": 31, "notion": 0, "vanta": 0}
    assert by(rows, "vendor", amount="amortized_cost_usd") == {"fly": 60, "notion": 300, "vanta": 30}
    assert [row["vendor"] for row in report["bridge"]] == ["gcp", None]


def test_closing_again_after_a_correction_takes_force_and_keeps_the_first_statement(changed, tmp_path):
    books = copy_of(changed.books, tmp_path)
    status, said = books.billing(*JUNE)
    assert (status, "its total has changed by +$175.00" in said) == (1, True)
    assert books.report()["rows"] == changed.frozen["rows"]
    assert books.billing(*JUNE, "--force")[0] == 0
    books.site.check()
    report = books.report()
    assert (summed(report["rows"]), report["changes"], len(books.alerts())) == (books.current(), [], 1)
    assert [Decimal(row["cost_usd"]) for row in report["closes"]] == [848, 1023]


def test_a_removed_source_a_later_start_date_and_a_new_dimension_leave_the_statement_alone(changed, tmp_path):
    books = copy_of(changed.books, tmp_path)
    books.sources.remove("hetzner")
    books.start_date = "2026-06-11"
    books.more = '[taxonomy]\nteam = ["growth"]\n[[rules]]\nname = "all"\nset = { team = "growth" }'
    books.configure()
    assert "Run `billing run` first" in books.billing(*JUNE, "--force")[1]
    books.run()
    report = books.report()
    assert report["rows"] == changed.frozen["rows"]
    settings = [row for row in report["changes"] if row["cause"] == "settings"]
    assert by(settings, "vendor") == {"hetzner": -360, "aws": -150, "gcp": -21, "figma": -15, "linear": -20}
    assert summed([*report["rows"], *report["changes"]]) == books.current()
    assert any("older than team" in note for note in report["notes"])
    removed = [row for row in books.report("reconciliation")["restated"] if row["cost_usd"] is None]
    assert by([row for row in removed if row["usage_date"] < "2026-07"], "vendor", amount="change_usd") == {
        "hetzner": -240
    }


def test_frozen_plus_changes_equals_current_after_any_changes(books):
    rng = random.Random(19)

    def amount():
        return Decimal(rng.randint(-(10**9), 10**11)).scaleb(-9)

    def split():
        weights = f"web = {rng.randint(1, 9)}, api = {rng.randint(1, 9)}, jobs = 7"
        books.more = f'[[rules]]\nname = "split"\nmatch = {{ vendor = "hetzner" }}\nsplit = {{ app = {{ {weights} }} }}'

    edits = [
        lambda: rng.choice(books.aws).update(BilledCost=amount()),
        lambda: rng.choice(books.hetzner).update(BilledCost=amount()),
        lambda: books.gcp.append(gcp_row(rng.randint(-5, 32), str(amount()), exported=rng.choice([30, 40]))),
        lambda: books.apps.update({rng.choice(["db", "vm"]): rng.choice(["web", "api", "jobs"])}),
        lambda: books.fees.update({rng.choice(["figma", "linear"]): rng.randint(1, 99)}),
        lambda: setattr(books, "rate", f"0.{rng.randint(700, 999)}"),
        split,
    ]
    assert books.billing(*JUNE)[0] == 0
    frozen = books.report()["rows"]
    for _ in range(3):
        for edit in rng.choices(edits, k=7):
            edit()
        books.run()
        report = books.report()
        assert report["rows"] == frozen
        assert summed([*frozen, *report["changes"]]) == books.current() != summed(frozen)
    assert {row["cause"] for row in report["changes"]} == {"vendor", "rule", "rate", "fee", "mixed"}


def test_closing_twice_stores_one_statement(books):
    assert books.billing(*JUNE)[0] == 0
    for force in ([], ["--force"]):
        status, said = books.billing(*JUNE, *force)
        assert (status, "nothing has changed since" in said) == (0, True)
    books.site.check()
    assert len(books.site.query("from ops.statement_entries")) == 1


@pytest.mark.parametrize(
    ("month", "invoices", "problem"),
    [
        ("2026-06", {"aws": 600}, "invoice of aws is $600.00, and we have $450.00: $150.00 less"),
        ("2026-06", {"aws": "452.27"}, "$2.27 less"),
        ("2026-06", {"notion": 80}, "no source has that vendor's cost"),
        ("2026-05", {}, "The days before start_date, 2026-05-25, are unknown"),
        ("2026-07", {}, "2026-07 is not over"),
        ("2026-07", {}, "aws has no data for 2026-07-16"),
    ],
)
def test_a_month_that_does_not_tie_out_is_frozen_only_by_force_which_is_on_record(books, month, invoices, problem):
    books.invoices = invoices
    books.configure()
    status, said = books.billing("close", month)
    assert (status, problem in said, books.site.query("from ops.statement_lines")) == (1, True, [])
    assert f"{month} is not closed" in books.billing("report", "close", "--month", month)[1]
    assert books.billing("close", month, "--force")[0] == 0
    notes = json.loads(books.billing("report", "close", "--month", month, "--format", "json")[1])["notes"]
    assert any(note.startswith("Overridden with --force:") and problem in note for note in notes)


def test_invoices_within_the_tolerance_tie_out_and_the_rest_is_said_to_be_uncompared(books):
    books.invoices = {"aws": "452.26", "gcp": 69}
    books.configure()
    status, said = books.billing(*JUNE)
    assert (status, "Compared with nothing: $330.00, from hetzner, figma." in said) == (0, True)


@pytest.mark.parametrize(("month", "status"), [("2026-04", 1), ("2026-08", 1), ("2026-6", 2), ("0000-01", 2)])
def test_a_month_outside_history_or_misspelt_is_refused_even_by_force(books, month, status):
    assert books.billing("close", month, "--force")[0] == status
    assert books.site.query("from ops.statement_entries") == []


def test_a_month_with_a_load_that_is_not_built_is_refused_even_by_force(books):
    books.aws.append(focus_row(12, 40))
    books.deliver()
    status, said = books.billing(*JUNE, "--force")
    assert (status, "Run `billing run` first" in said) == (1, True)


def test_a_close_that_dies_before_its_commit_leaves_no_statement_and_can_be_repeated(books):
    append = DuckDbWarehouse.append

    def dying(self, table, rows):
        assert table is not STATEMENT_ENTRIES, "killed"
        append(self, table, rows)

    with mock.patch.object(DuckDbWarehouse, "append", dying):
        assert "killed" in books.billing(*JUNE)[1]
    books.site.check()
    assert books.report()["rows"] == [] != books.site.query("from ops.statement_lines")
    assert books.billing(*JUNE)[0] == 0
    assert summed(books.report()["rows"]) == books.current()


def test_an_invoice_gap_and_an_invoice_with_no_source_are_findings_without_any_close(books):
    books.invoices = {"aws": 600, "notion": 80, "gcp": 68}
    books.configure()
    results = [books.site.check()["invoices"] for _ in range(2)]
    assert [len(result.summary.splitlines()) for result in results if not result.passed] == [2, 2]
    assert [alert["title"] for alert in books.alerts("invoice:")] == [
        "The 2026-06 invoice of aws does not match our total",
        "The 2026-06 invoice of notion has no source",
    ]
    report = books.report("reconciliation")
    assert {row["vendor"]: (row["status"], row["invoice_status"]) for row in report["rows"]} == {
        "aws": ("incomplete", "gap"),
        "notion": ("incomplete", "no_source"),
        "gcp": ("complete", "matched"),
        "figma": ("complete", None),
        "hetzner": ("complete", None),
    }
    assert by(report["compared"], "month", amount="uncompared_usd") == {"2026-06": 330}


def test_an_invoice_is_not_judged_while_a_load_of_its_month_awaits_the_build(books):
    books.invoices = {"aws": 600}
    books.aws.append(focus_row(12, 150))
    books.deliver()
    assert books.site.check()["invoices"].passed
