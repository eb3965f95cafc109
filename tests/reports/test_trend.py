"""The history page's series, when there are more values than a chart can tell apart."""

import pytest

from billing_assets.core.days import Window, midnight
from billing_assets.reports import history
from tests.analysis.attribution.scenario import charge, costs_csv, june
from tests.harness import Site

pytestmark = pytest.mark.slow

DAYS = Window.inclusive(june(1), june(3))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Ten vendors, each with a service of its own at $1 to $10 a day. The cheapest stops a day early."""
    site = Site(tmp_path_factory.mktemp("trend"), midnight(june(20)))
    site.configure("start_date = 2026-06-01\n[sources.focus]\npath = 'costs/*.csv'\n")
    for cost in range(1, 11):
        days = (1, 2) if cost == 1 else (1, 2, 3)
        charges = [charge(day, cost, f"n{cost}", provider=f"n{cost}", account=f"n{cost}") for day in days]
        site.write(f"costs/{cost}.csv", costs_csv(charges))
    site.load()
    return site


def trend(site, dimension):
    with site.project.reader() as reader:
        report = history.trend(reader, site.project, DAYS, "day", dimension, {})
    return {section.key: section.rows for section in report.sections}


@pytest.mark.parametrize("dimension", ["vendor", "service"])
def test_small_values_are_summed_as_the_rest_and_never_shown_as_free(built, dimension):
    found = trend(built, dimension)
    first_day = {row[dimension]: row["cost_usd"] for row in found["series"] if row["usage_date"] == june(1)}
    assert first_day == {f"n{cost}": cost for cost in range(4, 11)} | {history.REST: 6}
    assert [row["cost_usd"] for row in found["periods"]] == [55, 55, 54]
    assert len(found["groups"]) == 10


@pytest.mark.parametrize("dimension", ["vendor", "service"])
def test_the_rest_is_incomplete_when_one_of_its_vendors_is(built, dimension):
    found = trend(built, dimension)
    rest = [row["status"] for row in found["series"] if row[dimension] == history.REST]
    assert rest == [row["status"] for row in found["periods"]] == ["complete", "complete", "incomplete"]
