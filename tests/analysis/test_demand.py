"""Growth or waste, and dips that need no message."""

from datetime import date
from decimal import Decimal

import pytest

from billing_assets.analysis.anomalies.baseline import Baseline
from billing_assets.analysis.anomalies.demand import demand_behind
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode
from billing_assets.analysis.anomalies.quiet import quiet_reason
from billing_assets.config.attribution import UnitMetric
from billing_assets.core.days import Window
from tests.analysis.days import day, episodes

ABOUT = (("vendor", "aws"), ("env", "prod"))


def metric(units, costs, name="cost_per_message", unfinished=0, **settings):
    """Three ordinary weeks, then these days. None is a day whose events are missing."""
    counts, amounts = [1000] * 21 + units, [10] * 21 + costs
    statuses = ["final"] * (len(counts) - unfinished) + ["unfinished"] * unfinished
    days = {
        day(n): {"units": count, "events_status": "missing" if count is None else status}
        | {"underlying_cost_usd": Decimal(cost)}
        for n, (count, cost, status) in enumerate(zip(counts, amounts, statuses, strict=True))
    }
    return UnitMetric(name=name, **settings), days


def verdict(costs, *metrics):
    [episode] = episodes([10] * 21 + costs)
    demand = demand_behind(episode, ABOUT, metrics)
    return demand and demand.sentence("aws"), quiet_reason(episode, demand)


@pytest.mark.parametrize(
    ("costs", "units", "unfinished", "says", "is_quiet"),
    [
        ([30], [2900], 0, "aws is up 3×, and so are messages (up 2.9×).", True),
        ([30], [1040], 0, "aws is up 3× while messages are flat.", False),
        ([30], [1500], 0, "aws is up 3× while messages are only up 50%.", False),
        ([30], [500], 0, "aws is up 3× while messages are down 50%.", False),
        ([30], [None], 0, "is not known", False),
        ([30], [1000], 1, "is not known", False),
        ([30], [3000], 1, "and so are messages", True),
        ([30, 30], [3000, None], 0, "and so are messages", True),
        ([30, 60], [3000, None], 0, "is not known", False),
        ([30] * 4, [3000, None, None, None], 0, "is not known", False),
        ([30, 30, 90], [3000] * 3, 0, "aws is up 9× while messages are only up 3×.", False),
        ([90, 30], [1000, 3000], 0, "aws is up 9× while messages are flat.", False),
        ([90, 30], [None, 3000], 0, "is not known", False),
        ([200], [20000], 0, "aws is up 20×, and so are messages (up 20×).", False),
        ([30], [90000], 0, "aws is up 3×, and so are messages (up 90×).", False),
        ([90, 15, 10], [1000, 1500, 1000], 0, "aws is up 9× while messages are flat.", False),
    ],
)
def test_only_demand_that_is_known_to_explain_a_rise_keeps_it_quiet(costs, units, unfinished, says, is_quiet):
    sentence, reason = verdict(costs, metric(units, costs, unfinished=unfinished))
    assert says in sentence
    assert bool(reason) is is_quiet


def test_the_narrowest_metric_that_covers_the_cost_speaks():
    everything = metric([3000], [500], name="all", per="merchant_id")
    elsewhere = metric([3000], [30], cost={"vendor": "gcp"})
    unmoved = metric([3000], [10], cost={"project": "other"})
    own = metric([1000], [30], name="cost_per_search_query", cost={"project": "search"})
    assert verdict([30], elsewhere, unmoved) == (None, None)
    assert verdict([30], everything, elsewhere, unmoved, own) == ("aws is up 3× while search queries are flat.", None)
    assert "so are active merchants" in verdict([30], everything)[0]


@pytest.mark.parametrize(
    ("last", "reason"), [(date(2027, 1, 1), "a dip over the year's end"), (date(2027, 1, 12), None)]
)
def test_a_dip_in_the_last_week_of_december_is_told_only_if_it_outlasts_the_holidays(last, reason):
    days = [AnomalousDay(each, Decimal(100), Decimal(20)) for each in Window.inclusive(date(2026, 12, 24), last)]
    assert quiet_reason(Episode("drop", Baseline((100,) * 7, (1,) * 7), days), None) == reason
