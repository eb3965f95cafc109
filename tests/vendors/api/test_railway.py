import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from billing_assets.reports import daily, summary
from billing_assets.reports.summary_message import summary_alert
from billing_assets.vendors.railway.prices import Prices, rate_rows
from tests.analysis.attribution.scenario import section
from tests.vendors.api.network import SETTINGS, day, days, payloads

DAY = days((7, 1), (7, 1))


def cycles(delivery):
    return [(each["start"], each["day"], each["plan"]) for each in payloads(delivery, batch=1) if "start" in each]


def test_usage_is_asked_for_midnight_to_midnight_with_deleted_projects_and_apart_from_billing(network):
    network.add("railway")
    network.fetch(DAY)
    network.call("probe")
    bodies = [json.loads(each.content) for each in network.requests()]
    usage = next(body for body in bodies if " usage(" in body["query"])
    assert usage["variables"] == {"ws": "w-1", "from": "2026-07-01T00:00:00Z", "to": "2026-07-02T00:00:00Z"}
    assert "includeDeleted: true" in usage["query"] and "customer" not in usage["query"]
    assert not any("me" in body["query"].replace("{", " ").split() for body in bodies)


def test_names_are_read_from_every_page_and_kept_after_they_are_gone(network):
    api = network.add("railway", page_size=1, projects=["blog", "shop"], environments=["pr-7", "production"])

    def names():
        [row] = payloads(network.fetch(DAY))
        return row["_project"], row["_environment"], row["_service"]

    assert names() == ("shop", "production", "api")
    api.services = api.environments = []
    assert names() == ("shop", "production", "api")
    network.memos.clear()
    assert names() == ("shop", "id-production", "id-api")


def test_an_upgrade_leaves_a_closed_cycle_on_its_old_plan(network):
    api = network.add("railway", plan="HOBBY")
    network.site.now = datetime(2026, 7, 2, tzinfo=UTC)
    network.fetch(DAY)
    network.site.now, api.plan = datetime(2026, 8, 8, tzinfo=UTC), "PRO"
    assert cycles(network.fetch(DAY))[1:] == [("2026-06-09", day(7, 8), "HOBBY"), ("2026-07-09", day(8, 8), "PRO")]


def test_a_token_that_may_not_read_billing_still_gives_usage_and_the_guess_is_undone_later(network):
    api = network.add("railway", may_read_billing=False)
    guessed = network.fetch(DAY)
    assert len(payloads(guessed)) == 1 and "cycle_day" in guessed.notes[0]
    assert cycles(guessed) == [("2026-06-01", day(6, 30), "PRO")]

    api.may_read_billing = True
    learned = network.fetch(DAY)
    assert cycles(learned)[-1] == ("2026-06-09", day(7, 8), "PRO")
    assert {each.usage_date: each.row_count for each in learned.batches[1].slices}[day(6, 30)] == 0

    api.may_read_billing = False
    assert cycles(remembered := network.fetch(DAY)) == cycles(learned) and not remembered.notes


def test_the_cycle_day_can_be_set(network):
    settings = f"{SETTINGS['railway']}\ncycle_day = 15\nmonthly_minimum_usd = 20"
    network.add("railway", settings=settings, may_read_billing=False)
    assert cycles(delivery := network.fetch(DAY))[-1] == ("2026-06-15", day(7, 14), "PRO") and not delivery.notes


def test_its_own_figure_is_the_running_cycles_usage(network):
    network.add("railway")
    [figure] = network.call("vendor_figures", days((7, 20), (7, 20)))
    assert (figure.period, figure.measure, figure.amount) == (days((7, 9), (8, 8)), "usage_usd", 12)


def test_a_price_in_the_settings_replaces_only_itself_and_only_from_its_day():
    rows = rate_rows([Prices.model_validate({"from": day(7, 1), "vcpu_month_usd": 30})])
    cpu = [(row["usd"], row["end_day"]) for row in rows if row["measurement"] == "CPU_USAGE"]
    assert cpu == [(20, day(7, 1)), (30, None)]
    assert len(rows) == 6


def test_days_before_the_first_are_asked_for_once(network):
    network.add("railway")
    for expected in (len(days((5, 9), (5, 31))) + 1, 1):
        network.exchanges.clear()
        delivery = network.fetch(DAY)
        assert sum(b"DailyUsage" in each.content for each in network.requests()) == expected
        assert sum("earlier_day" in each for each in payloads(delivery, batch=1)) == 23


def test_a_commitment_that_begins_later_leaves_closed_cycles_alone(network):
    api = network.add("railway")
    network.site.now = datetime(2026, 7, 2, tzinfo=UTC)
    network.fetch(DAY)
    network.site.now, api.commitment_cents = datetime(2026, 8, 8, tzinfo=UTC), 200_000
    closings = [each for each in payloads(network.fetch(DAY), batch=1) if "start" in each]
    assert [each.get("commitment_cents") for each in closings] == [None, None, 200_000]


def test_the_agents_rise_is_spread_over_the_days_since_the_last_run_and_booked_once(network):
    api = network.add("railway", agent_cents=lambda when: 10)
    network.fetch(DAY)
    network.site.now, api.agent_cents = datetime(2026, 7, 22, tzinfo=UTC), lambda when: 10 + 290 * (when.day == 22)
    for _ in range(2):
        cents = [each["cents"] for each in payloads(network.fetch(DAY), batch=2)]
        assert cents == [10] * 11 + [113, 103, 104]
    assert network.call("vendor_figures", days((7, 22), (7, 22)))[0].amount == Decimal("18.30")


@pytest.mark.parametrize("may_read_billing", [True, False])
def test_a_change_in_the_first_runs_cycle_leaves_the_cycles_before_it_alone(network, may_read_billing):
    api = network.add("railway", plan="HOBBY", may_read_billing=may_read_billing)
    before = payloads(network.fetch(DAY), batch=1)
    network.site.now, api.plan, api.commitment_cents = datetime(2026, 7, 22, tzinfo=UTC), "PRO", 200_000
    assert payloads(network.fetch(DAY), batch=1) == before != []
    network.site.now = datetime(2026, 8, 8, tzinfo=UTC)
    assert cycles(network.fetch(DAY))[-1][-1] == "PRO"


def test_a_memo_from_an_earlier_release_keeps_its_cycles_plans(network):
    api = network.add("railway", plan="HOBBY")
    before = cycles(network.fetch(DAY))
    del network.memos["railway"]["plans"], network.memos["railway"]["first"]
    api.plan = "PRO"
    assert cycles(network.fetch(DAY)) == before


def reported(site, window):
    with site.project.reader() as reader:
        found = daily.build(reader, site.project, window)
    [total] = section(found, "total")
    return total["cost_usd"], total["status"], " ".join(found.notes)


@pytest.mark.slow
@pytest.mark.parametrize("remedy", ["token", "setting"])
@pytest.mark.lean
def test_days_are_incomplete_for_as_long_as_their_minimum_is_unknown(network, remedy):
    api = network.add("railway", may_read_billing=False, agent_cents=lambda when: 1)
    network.site.load()
    cost, status, notes = reported(network.site, DAY)
    assert (cost, status) == (1, "incomplete") and "railway does not show its plan fees" in notes
    with network.site.project.reader() as reader:
        alert = summary_alert(summary.build(reader, network.site.project, DAY))
    assert alert.title.endswith(": some plan fees are unknown") and "plan fees of railway are unknown" in alert.lines[0]
    if remedy == "token":
        api.may_read_billing = True
    else:
        network.add("railway", settings=f"{SETTINGS['railway']}\nmonthly_minimum_usd = 20", may_read_billing=False)
    network.site.load()
    _, status, notes = reported(network.site, DAY)
    assert status == "complete" and "after a cycle's last run" in notes


@pytest.mark.slow
@pytest.mark.lean
def test_a_commitment_is_not_charged_to_cycles_before_it_was_read_and_those_are_incomplete(network):
    network.add("railway", commitment_cents=200_000)
    network.site.load()
    network.site.now = datetime(2026, 8, 12, tzinfo=UTC)
    network.site.load(days((6, 1), (8, 12)))
    assert reported(network.site, days((6, 9), (7, 8)))[:2] == (30, "incomplete")
    assert reported(network.site, days((7, 9), (8, 8)))[:2] == (2000, "complete")
