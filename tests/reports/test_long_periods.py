"""Reports add up whole weeks, months and quarters from the published sums. The warehouse, day by day, is the judge."""

import json
import random
import shutil
from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from billing_assets.core.days import DAY, Window, midnight
from billing_assets.reports import explain
from billing_assets.reports.costs import cost_by
from billing_assets.warehouse.duckdb import rollups
from billing_assets.warehouse.duckdb.published import INDEX, published_folder
from tests.analysis.attribution.scenario import charge, costs_csv, june
from tests.harness import Site

periods = st.builds(Window.ending, st.integers(1, 140).map(june), st.integers(1, 140))
JUNE, JULY = Window.month_of(june(1)), Window.month_of(june(31))
SUMMER = rollups.quarter_of(JULY.start)


def charges(provider, days):
    """Resources that come and go, some with a quantity on some days only, and credits that cancel out."""
    draw = random.Random(provider)
    return [
        charge(
            day,
            draw.choice([-5, 5]) if category == "Credit" else Decimal(draw.randrange(1000)) / 100,
            f"Service {resource % 3}",
            provider=provider,
            account=provider,
            category=category,
            resource=f"resource-{resource}",
            quantity=draw.randrange(9) if resource % 3 or day % 9 else None,
        )
        for day in days
        for resource in range(day // 10, day // 10 + 4)
        for category in ("Usage", "Credit", "Tax")
        if category == "Usage" or draw.random() < 0.2
    ]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("periods"), midnight(june(100)), lean=True)
    site.configure("start_date = 2026-06-01\n[sources.focus]\npath = 'costs/*.csv'\n")
    site.write("costs/aws.csv", costs_csv(charges("AWS", range(1, 100))))
    site.write("costs/azure.csv", costs_csv(charges("Microsoft", range(5, 73))))
    site.load()
    return site


def answers(reader, project, window, baseline):
    groupings = (["resource_id"], ["month", "resource_id"], ["usage_date", "sku"])
    totals = [cost_by(reader, project, window, group_by).rows for group_by in groupings]
    return explain.build(reader, project, window, baseline, most=5), totals


def assert_both_agree(site, window, baseline):
    project = site.project
    with project.reader() as reader:
        published = answers(reader, project, window, baseline)
    with project.warehouse() as warehouse:
        assert published == answers(warehouse, project, window, baseline)
    return published[0]


@given(periods)
def test_a_period_is_covered_once_and_with_few_single_days(period):
    spans = rollups.cover([period])
    assert sorted(day for each in spans.values() for span in each for day in span) == list(period)
    assert len(spans[rollups.DETAIL]) <= 12


@pytest.mark.slow
@settings(max_examples=30)
@given(window=periods, baseline=periods)
@example(window=SUMMER, baseline=rollups.quarter_of(JUNE.start))
def test_any_two_periods_give_the_same_answers_as_their_days(built, window, baseline):
    assert_both_agree(built, window, baseline)


@pytest.mark.slow
@pytest.mark.parametrize("period", [JUNE, SUMMER])
def test_a_whole_month_or_quarter_is_read_from_its_sums(built, period):
    with built.project.reader() as reader:
        sums, days = (
            reader.query(f"select usage_date from {reader.table(rollups.DETAIL, period, summed=summed)}")
            for summed in (True, False)
        )
    assert 0 < len(sums) < len(days) / 3
    assert {row["usage_date"] for row in sums} == {period.start}


@pytest.mark.slow
def test_a_restated_day_reaches_its_week_month_and_quarter(built, tmp_path):
    site = Site(shutil.copytree(built.folder, tmp_path / "copy"), built.now + DAY, lean=True)
    before = assert_both_agree(site, JULY, JUNE).sections[1].rows[0]
    extra = charge(40, 1000, provider="AWS", account="AWS")
    site.write("costs/aws.csv", costs_csv([*charges("AWS", range(1, 100)), extra]))
    site.load()
    assert assert_both_agree(site, JULY, JUNE).sections[1].rows[0]["change_usd"] == before["change_usd"] + 1000
    assert_both_agree(site, Window.inclusive(june(38), june(44)), JUNE)
    assert_both_agree(site, SUMMER, JUNE)


@pytest.mark.slow
def test_billions_in_one_month_and_billionths_in_another_stay_exact(built, tmp_path):
    site = Site(shutil.copytree(built.folder, tmp_path / "copy"), built.now + DAY, lean=True)
    huge = [charge(day, "900000000.000000001", account="AWS", quantity=10**15) for day in (40, 41)]
    site.write(
        "costs/aws.csv",
        costs_csv([*charges("AWS", range(1, 100)), *huge, charge(3, "1e-9", account="AWS", quantity=1)]),
    )
    site.load()
    driver = assert_both_agree(site, JULY, JUNE).sections[0].rows[0]
    assert driver["change_usd"] == Decimal("1800000000.000000001")


@pytest.mark.slow
def test_a_copy_published_without_sums_is_read_by_day_until_a_run_adds_them(built, tmp_path):
    site = Site(shutil.copytree(built.folder, tmp_path / "copy"), built.now)
    index = published_folder(site.project.settings) / INDEX
    tables = json.loads(index.read_text())["tables"]
    index.write_text(json.dumps({"tables": {name: tables[name] for name in tables if "." in name}}))
    assert_both_agree(site, JULY, JUNE)
    assert json.loads(index.read_text())["tables"].keys() == tables.keys()
