"""Cloudflare's fees from before the first run are unknown, so those after it are no rise."""

from datetime import UTC, datetime

import pytest

from billing_assets.analysis.drivers import add_up, rank_drivers, read_items
from billing_assets.anomalies.reading import _read_spans
from billing_assets.demo.cloudflare import subscription
from tests.api.network import day, days

MONTHLY = subscription("monthly", 200, days((7, 14), (8, 13)))
YEARLY = subscription("yearly", 240, days((1, 1), (12, 31)))


def watched_from(site):
    assert site.ingest() == {}
    with site.project.reader() as reader:
        [span] = _read_spans(reader, site.project)
    return span.fees_from


def test_a_yearly_plan_does_not_make_a_monthly_ones_first_known_period_look_new(network):
    network.add("cloudflare", subscriptions=[YEARLY, MONTHLY])
    assert watched_from(network.site) == day(7, 14)


def test_a_plan_bought_after_the_first_run_is_new(network):
    api = network.add("cloudflare")
    network.site.now = datetime(2026, 7, 10, tzinfo=UTC)
    assert watched_from(network.site) == day(6, 1)
    network.site.now, api.subscriptions = datetime(2026, 7, 20, tzinfo=UTC), [MONTHLY]
    assert watched_from(network.site) == day(6, 1)


@pytest.mark.parametrize(("first", "last"), [((6, 11), (6, 15)), ((7, 11), (7, 15))])
def test_fees_are_compared_only_with_days_that_have_theirs(network, first, last):
    network.add("cloudflare", subscriptions=[MONTHLY])
    assert network.site.ingest() == {}
    with network.site.project.warehouse() as warehouse:
        warehouse.query("""
            create table billing_marts.daily_cost_detail as
            select
                cast(range as date) as usage_date, 'cloudflare' as source, 'cloudflare' as vendor, 'Plan' as service,
                'pro' as sku, 'shop' as project, 'prod' as env, 'web' as app, charge_category, 'n' as usage_unit,
                'shop' as resource_id, 0 as usage_amount, 0 as estimated_cost_usd,
                if(usage_date = date '2026-07-20' and charge_category = 'usage', 16, 6) as cost_usd,
                cost_usd as gross_cost_usd, cost_usd as absolute_gross_usd
            from range(date '2026-06-01', date '2026-07-21', interval 1 day),
                (values ('fee'), ('usage')) v(charge_category)
            where charge_category = 'usage' or range >= date '2026-07-14'
        """)
        items = read_items(warehouse, days(first, last), days((7, 16), (7, 20)), [], {})
    assert add_up(rank_drivers(items))["change_usd"] == 10
