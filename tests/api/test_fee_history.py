"""Cloudflare's fees from before the first run are unknown, so those after it are no rise."""

from datetime import UTC, datetime

import pytest

from billing_assets.anomalies.reading import _read_spans
from billing_assets.demo.cloudflare import subscription
from billing_assets.reports import daily, explain, overview, top_drivers
from tests.api.network import Network, day, days
from tests.harness import Site
from tests.units.scenario import section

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


TYPED = "[[fixed_fees]]\nvendor = 'cloudflare'\nmonthly_usd = {}\nfrom = 2026-05-01\n{}"


@pytest.fixture(scope="module", params=["unknown", "typed", "none", "another fee"])
def built(request, tmp_path_factory):
    """A dollar of usage a day since May, and a plan whose first known period began on 14 July."""
    network = Network(Site(tmp_path_factory.mktemp("fees")), "2026-05-01")
    network.add("cloudflare", subscriptions=[MONTHLY])
    until = "to = 2026-07-13"
    typed = {"typed": TYPED.format(180, until), "none": TYPED.format(0, until), "another fee": TYPED.format(3, "")}
    network.configure(typed.get(request.param, ""))
    network.site.load()
    return network.site, request.param in ("typed", "none")


def report(site, module, *windows):
    with site.project.reader() as reader:
        return module.build(reader, site.project, *windows)


@pytest.mark.slow
class TestOnABuiltBill:
    def test_days_without_their_fees_are_incomplete_until_those_are_typed_in(self, built):
        site, is_typed = built
        found = report(site, daily, days((7, 13), (7, 14)))
        statuses = [row["status"] for row in section(found, "by_day")]
        assert statuses == ["complete" if is_typed else "incomplete", "complete"]
        assert ["plan fees for 2026-07-13," in note for note in found.notes] == ([] if is_typed else [True])

    @pytest.mark.parametrize("baseline", [days((6, 14), (6, 17)), days((7, 11), (7, 14))])
    def test_explain_compares_fees_only_with_days_that_have_theirs(self, built, baseline):
        found = report(built[0], explain, days((7, 15), (7, 18)), baseline)
        [total] = section(found, "totals")
        assert total["after_usd"] >= 4 and abs(total["change_usd"]) < 0.01
        assert any("plan fees of cloudflare" in note for note in found.notes)

    def test_the_overview_shows_no_rise(self, built):
        [total] = section(report(built[0], overview, days((7, 1), (7, 18))), "total")
        assert (total["before_usd"], total["change_usd"]) == (18, 0)

    def test_top_drivers_leave_the_fees_change_unknown_and_compare_usage(self, built):
        rows = section(report(built[0], top_drivers, days((7, 1), (7, 18))), "drivers")
        assert {row["service"]: row["change_usd"] for row in rows} == {"Subscription": None, "Workers": 0}
