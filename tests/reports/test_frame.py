"""`cost_frame`, as a notebook calls it."""

import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import pytest

from billing_assets import cost_frame
from billing_assets.core.days import Window
from billing_assets.core.errors import NothingBuiltError, SettingsError
from billing_assets.reports import slices
from tests.harness import Site
from tests.samples import focus_csv

SETTINGS = """
start_date = 2026-07-01
sources.aws = { type = "focus", path = "aws.csv" }
sources.oci = { type = "focus", path = "oci.csv" }
taxonomy.team = ["payments"]
rules = [{ name = "aws", match = { vendor = "aws" }, set = { team = "payments" } }]
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """On 20 July: AWS costs $0.10 a day. Oracle costs $100 a day and went silent after 5 July."""
    site = Site(tmp_path_factory.mktemp("frame"), datetime(2026, 7, 20, 12, tzinfo=UTC))
    days = Window.inclusive(date(2026, 7, 1), date(2026, 7, 20))
    site.write("aws.csv", focus_csv(dict.fromkeys(days, "0.1")))
    site.write("oci.csv", focus_csv({day: 100 for day in days if day.day <= 5}, provider="Oracle"))
    site.configure(SETTINGS).load()
    return site


@pytest.mark.slow
class TestOnABuiltBill:
    def test_money_stays_decimal_through_a_sum(self, built):
        frame = cost_frame("2026-07-01", pd.Timestamp("2026-07-03"), where={"vendor": "aws"}, config=built.project)
        assert list(frame["usage_date"].dt.day) == [1, 2, 3]
        assert frame["cost_usd"].sum() == Decimal("0.3")
        assert set(frame["status"]) == {"complete"}

    @pytest.mark.parametrize("period", ["day", "month", "all"])
    @pytest.mark.parametrize("by", [[], "vendor", ["env", "app"], ["vendor", "sku"], "resource_id"], ids=str)
    def test_no_slice_of_missing_days_passes_for_complete(self, built, by, period):
        frame = cost_frame("2026-07-06", "2026-07-10", by=by, period=period, config=built.project)
        assert frame["cost_usd"].sum() == Decimal("0.5")
        assert "incomplete" in set(frame["status"])
        assert frame.attrs["notes"] == ["Incomplete: oci has no data for 2026-07-06 to 2026-07-10."]

    def test_a_missing_day_has_a_row_of_unknown_cost(self, built):
        frame = cost_frame("2026-07-05", "2026-07-06", by="service", where={"vendor": "oci"}, config=built.project)
        assert frame[["cost_usd", "status"]].to_numpy().tolist() == [[100, "complete"], [None, "incomplete"]]

    def test_an_empty_slice_keeps_its_columns_and_says_why(self, built):
        frame = cost_frame(
            last="2026-07-02", by="app", where={"vendor": "oci", "team": "payments"}, config=built.project
        )
        assert frame.empty and {"usage_date", "app", "cost_usd", "status"} < set(frame.columns)
        assert "No cost matches" in frame.attrs["notes"][0]

    def test_a_dimension_of_the_users_own_groups_and_filters(self, built):
        frame = cost_frame(last="2026-07-02", by="team", period="all", config=built.project)
        assert frame[["team", "cost_usd"]].to_numpy().tolist() == [["unattributed", 200], ["payments", Decimal("0.2")]]
        frame = cost_frame(last="2026-07-02", by="sku", where={"team": "payments"}, config=built.project)
        assert frame["cost_usd"].sum() == Decimal("0.2")

    @pytest.mark.parametrize("question", [{"by": "squad"}, {"where": {"squad": "a"}}], ids=str)
    def test_a_dimension_that_is_not_built_yet_asks_for_a_run(self, built, question):
        file = built.write("with-squad.toml", f'{SETTINGS}taxonomy.squad = ["a"]')
        with pytest.raises(NothingBuiltError, match="billing run"):
            cost_frame(last="2026-07-02", **question, config=file)

    def test_the_apis_limit_on_rows_does_not_apply(self, built, monkeypatch):
        monkeypatch.setattr(slices, "MOST_ROWS", 2)
        assert len(cost_frame(config=built.project)) == 40

    def test_it_reads_while_a_run_holds_the_lock_and_loads_neither_dagster_nor_dbt(self, built):
        script = (
            "import sys; from billing_assets import cost_frame;"
            "print(cost_frame(last='2026-07-02', by=[], period='all').cost_usd[0], {'dagster', 'dbt'} & {*sys.modules})"
        )
        with built.project.warehouse():
            printed = subprocess.check_output([sys.executable, "-c", script], cwd=built.folder, text=True, timeout=120)
        assert printed == "200.200000000 set()\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "vendors"}, "by: `vendors` is unknown. Did you mean `vendor`?"),
        ({"where": {"1=1 or app": "x"}}, "where: `1=1 or app` is unknown"),
        ({"where": {"app": ["a", "b"]}}, "give app one value"),
        ({"period": "week"}, "period: `week` is unknown"),
        ({"measure": "amortised"}, "measure: `amortised` is unknown. Did you mean `amortized`?"),
        ({"first": "July"}, "first: July is not a day"),
        ({"first": "2026-07-09", "last": "2026-07-02"}, "is after `last`"),
        ({"first": "2026-06-30"}, "Choose days from start_date, 2026-07-01"),
        ({"first": "2026-07-21"}, "to today, 2026-07-20"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(site, arguments, message):
    with pytest.raises(SettingsError) as refusal:
        cost_frame(**arguments, config=site.configure(SETTINGS).project)
    assert message in str(refusal.value)


def test_an_empty_warehouse_is_not_a_bill_of_nothing(site):
    with pytest.raises(NothingBuiltError):
        cost_frame(config=site.configure(SETTINGS).project)


def test_commands_and_reports_do_not_load_pandas():
    script = "import sys, billing_assets.cli.main, billing_assets.reports.history; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
