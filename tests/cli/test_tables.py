"""What people see in a terminal, or through a pipe. The commands run in this process."""

import json
import re
from decimal import Decimal
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from typer.testing import CliRunner

from billing_assets.cli.commands.report import Name
from billing_assets.cli.main import app
from billing_assets.cli.table import lay_out
from billing_assets.core.money import dollars
from billing_assets.reports.report import Column, Section
from tests.harness import SAMPLE_CLOCKS

COMMANDS = [
    *(["report", name] for name in Name),
    ["report", "forecast", "--months", "6"],
    ["report", "monthly", "--by", "vendor,team"],
    ["costs", "--period", "month", "--by", "vendor,project,service,sku,resource_id,label:app"],
    ["explain"],
    ["incidents"],
]
NAMES = [
    "本番環境の注文データベース（東京リージョン）の読み取り専用レプリカ" * 2,
    "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/prod/providers/Microsoft.Sql/servers/orders",
    "Хранилище резервных копий 🚀",
    "x" * 150,
    "\x1b[2J\u202e",
    "gcp",
]


def billing(site, *arguments):
    with mock.patch("billing_assets.project.load_project", lambda given: site.project):
        return CliRunner().invoke(app, arguments, env={"COLUMNS": None}, catch_exceptions=False).stdout


@pytest.mark.slow
@pytest.mark.parametrize("clock", SAMPLE_CLOCKS)
def test_every_report_fits_100_columns_through_a_pipe_and_names_its_period_measure_and_time_zone(sample, clock):
    for command in COMMANDS:
        with mock.patch("os.get_terminal_size", side_effect=OSError):
            printed = billing(sample(clock), *command)
        assert max(map(cell_len, printed.splitlines())) <= 100, command
        caption = r"Days and times are UTC" if "freshness" in command else r"\d{4}-\d\d-\d\d, UTC\. .* cost.* US"
        assert re.search(caption, printed), command


@pytest.mark.slow
@pytest.mark.parametrize("name", Name)
def test_every_report_has_rows_for_the_demo(demo, name):
    arguments = ["--config", str(demo.file), "report", name, "--to", str(demo.now.date()), "--format", "json"]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    assert json.loads(result.stdout)["rows"]


@pytest.mark.slow
def test_on_the_1st_explain_opens_with_both_of_the_last_two_months(sample):
    site = sample("first")
    months = json.loads(billing(site, "report", "monthly", "--by", "vendor", "--format", "json"))
    totals = {row["month"]: Decimal(row["underlying_cost_usd"]) for row in months["by_month"]}
    answer = f"{dollars(totals['2026-12'])} for December 2026, against {dollars(totals['2026-11'])} for November 2026"
    assert answer in " ".join(billing(site, "explain").split("\n\n")[0].split())
    assert {"month", "vendor"} < months["rows"][0].keys() and "app" not in months["rows"][0]


@pytest.mark.slow
def test_costs_groups_and_filters_and_says_where_the_history_cut_it_short(demo):
    question = ("--from", "2026-01-01", "--by", "app,env", "--where", "vendor=gcp", "--format", "json")
    answer = json.loads(billing(demo, "costs", *question))
    expected = demo.total("billing_marts.daily_cost_by_vendor", "vendor = 'gcp'")
    assert sum(Decimal(row["cost_usd"] or 0) for row in answer["rows"]) == expected
    assert f"Days before start_date, {answer['from']}, are not counted." in answer["notes"]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "is_cut"), [("daily", True), ("forecast", False)])
def test_a_report_says_so_only_where_start_date_cut_it_short(demo, name, is_cut):
    answer = json.loads(billing(demo, "report", name, "--from", "2026-01-01", "--format", "json"))
    assert any(note.startswith("Days before start_date") for note in answer["notes"]) == is_cut


def printed(columns, rows, width=100):
    return list(lay_out(Section("rows", "Rows", columns, rows), width).lines())


@settings(max_examples=60)
@given(st.data(), st.integers(40, 120), st.integers(1, 5), st.integers(1, 9))
def test_no_names_widen_a_table_and_no_amount_is_cut(data, width, names, amounts):
    columns = [Column(f"name_{n}", f"Name {n}") for n in range(names)]
    columns += [Column(f"amount_{n}", f"Amount number {n}", "money") for n in range(amounts)]
    values = {"text": st.sampled_from(NAMES), "money": st.decimals(1, 10**10, places=2)}
    rows = data.draw(st.lists(st.fixed_dictionaries({c.key: values[c.kind] for c in columns}), min_size=1, max_size=3))
    lines = printed(columns, rows, width)
    assert max(map(cell_len, lines)) <= width
    assert not {"\x1b", "\u202e"} & set("".join(lines))
    shown = re.findall(r"\$[\d,.]+", " ".join(lines))
    assert sorted(shown) == sorted(dollars(row[c.key]) for row in rows for c in columns[names:])


def test_rows_of_nothing_fold_into_a_line_but_not_those_that_lack_data():
    columns = [Column("vendor", "Vendor"), Column("cost_usd", "Cost", "money", "unknown"), Column("status", "Status")]
    rows = [
        {"vendor": vendor, "cost_usd": cost and Decimal(cost), "status": status}
        for vendor, cost, status in [
            ("gcp", "0.074", "complete"),
            ("aws", "0", "complete"),
            ("oci", "0", "incomplete"),
            ("redis", None, "unfinished"),
            ("figma", "0", "unfinished"),
        ]
    ]
    assert [" ".join(line.split()) for line in printed(columns, rows)[2:]] == [
        "gcp $0.07 complete",
        "oci $0.00 incomplete",
        "redis unknown unfinished",
        "2 rows of $0.00 so far: aws, figma",
    ]


def test_a_table_too_narrow_for_the_estimated_part_marks_the_amount_instead():
    columns = [Column("vendor", "Vendor"), Column("cost_usd", "Cost", "money")]
    columns.append(Column("estimated_cost_usd", "Of which estimated", "money"))
    rows = [
        {"vendor": vendor, "cost_usd": Decimal(45), "estimated_cost_usd": Decimal(part)}
        for vendor, part in (("figma", 45), ("gcp", 0))
    ]
    assert [line.split() for line in printed(columns, rows, 20)[2:]] == [["figma", "~$45.00"], ["gcp", "$45.00"]]
