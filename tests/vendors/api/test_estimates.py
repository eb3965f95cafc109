"""Our estimates against each vendor's own billing rules, in one warehouse that has had three runs."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from billing_assets.demo.anthropic import cost_row
from billing_assets.demo.cloudflare import subscription
from billing_assets.demo.resend import volume_row
from billing_assets.reports import daily, slices
from tests.analysis.attribution.scenario import section
from tests.harness import Site
from tests.vendors.api.network import SETTINGS, Network, costing, day, days

pytestmark = pytest.mark.slow

NOVEMBER, DECEMBER = days((11, 1), (11, 30)), days((12, 1), (12, 31))
RAILWAY_CYCLE = days((11, 9), (12, 8))
PRO_PERIOD, REST_OF_IT = days((11, 13), (12, 12)), days((12, 10), (12, 12))
UPGRADES = {
    f"upgrade-{key}-{len(period)}-{'zone' if zone else 'bare'}": subscription(key, 250, period, "a.test", "business")
    | {"zone": zone}
    for key in ("plan", "other")
    for period in (PRO_PERIOD, REST_OF_IT)
    for zone in ({"name": "a.test"}, None)
}


def dime(when):
    return costing("railway", "0.1")


def add_railway(network):
    def committed(when):
        return costing("railway", 1400) if when == day(11, 20) else []

    def agent(when):
        return 100 * (when in days((11, 9), (12, 10)))

    network.add("railway", rows=dime)
    network.add("railway", "committed", rows=committed, commitment_cents=200_000)
    network.add("railway", "agent", rows=dime, agent_cents=lambda when: 500 * (when == day(11, 30)))
    network.add("railway", "busy-agent", rows=dime, agent_cents=agent)
    network.add("railway", "new", rows=lambda when: [], created_on=day(12, 9))
    network.add("railway", "trial", rows=lambda when: [], plan="HOBBY", is_trialing=True)


def add_others(network):
    def mail(when):
        both = [volume_row("a.test", 40_000), volume_row("a.test", 50_000, "News")]
        return {day(11, 10): both, day(11, 11): [volume_row(d, 5000, "Sale") for d in ("a.test", "b.test")]}.get(
            when, []
        )

    network.add("resend", settings=f"{SETTINGS['resend']}\nhistory_days = 90", rows=mail, anchor=1, kept_days=90)
    network.add("github", rows=lambda when: [], plan="team", seats=10, created_on=day(10, 1))
    network.add("github", "young", 'organization = "young"\nseat_usd = 3', lambda when: [], plan="team", seats=10)
    network.apis["young"].created_on = day(11, 16)
    network.add("github", "own", 'user = "me"', lambda when: [], plan="pro")
    network.add("github", "hidden", 'organization = "hidden"', lambda when: [], plan=None)
    claude = [cost_row("41280", None)]
    network.add("anthropic", settings='endpoint = "analytics"', rows=lambda when: claude, list_factor=Decimal("1.25"))
    for name, upgrade in UPGRADES.items():
        pro = subscription("plan", 25, PRO_PERIOD, "a.test") | {"zone": upgrade["zone"]}
        network.add("cloudflare", name, rows=lambda when: [], subscriptions=[pro])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("estimates"), datetime(2026, 12, 8, 23, tzinfo=UTC))
    network = Network(site, start_date="2026-11-01")
    add_railway(network)
    add_others(network)
    assert site.ingest() == {}
    site.now = datetime(2026, 12, 10, 12, tzinfo=UTC)
    network.apis["github"].seats = 20
    for name, upgrade in UPGRADES.items():
        network.apis[name].subscriptions = [upgrade]
    assert site.ingest() == {}
    site.now = datetime(2026, 12, 12, 12, tzinfo=UTC)
    site.load()
    return site


@pytest.fixture(scope="module")
def total(site):
    columns = "source, usage_date, service, charge_category, cost_basis, cost_usd, gross_cost_usd, usage_amount"
    rows = site.rows("billing_norm.fact_cost_line_items", columns)

    def total(source, window, column="cost_usd", **equal):
        wanted = {"source": source, **equal}.items()
        return sum(row[column] for row in rows if row["usage_date"] in window and wanted <= row.items())

    return total


def report(site, window):
    with site.project.reader() as reader:
        return daily.build(reader, site.project, window)


def test_railway_is_read_back_to_the_start_of_the_cycle_that_start_date_falls_in(total):
    assert total("railway", NOVEMBER) == Decimal("19.90")


def test_a_railway_commitment_is_the_cycles_minimum(total):
    assert total("committed", RAILWAY_CYCLE, charge_category="usage") == 1400
    assert total("committed", RAILWAY_CYCLE) == 2000


def test_railways_agent_is_included_and_counts_towards_the_minimum(total):
    assert (total("agent", RAILWAY_CYCLE, service="Railway Agent"), total("agent", RAILWAY_CYCLE)) == (5, 20)
    assert total("busy-agent", RAILWAY_CYCLE) == 33
    assert total("busy-agent", days((12, 9), (12, 12)), service="Railway Agent") == 2


@pytest.mark.parametrize("source", ["new", "trial"])
def test_railway_has_no_minimum_before_the_workspace_existed_or_on_a_trial(total, source):
    assert total(source, days((11, 1), (12, 12))) == 0


@pytest.mark.parametrize("source", UPGRADES)
def test_a_cloudflare_upgrade_is_prorated_whether_or_not_its_id_or_period_changes(total, source):
    assert total(source, PRO_PERIOD) == Decimal("47.50")


def test_resends_broadcasts_use_none_of_the_plans_emails(site, total):
    assert total("resend", NOVEMBER) == 20
    assert total("resend", NOVEMBER, "usage_amount", charge_category="usage") == 40_000
    assert "other charges that 5 vendors' APIs leave out" in report(site, NOVEMBER).notes[-1]
    with site.project.reader() as reader:
        resend = slices.build(reader, site.project, NOVEMBER, filters={"vendor": "resend"})
    assert "marketing contacts" in resend.notes[-1]


def test_githubs_seats_are_an_estimated_fee_that_follows_their_number(total):
    assert total("github", NOVEMBER) == total("github", NOVEMBER, charge_category="fee", cost_basis="estimated") == 40
    assert round(total("github", DECEMBER), 2) == round(Decimal(9 * 40 + 3 * 80) / 31, 2)
    assert (total("young", NOVEMBER), total("own", NOVEMBER)) == (15, 4)


def test_githubs_seats_do_not_make_its_usage_summary_disagree(site):
    assert site.check()["reconciliation"].passed


def test_a_github_plan_that_the_token_may_not_see_is_unknown_and_not_free(site):
    found = report(site, days((11, 20), (11, 20)))
    assert {row["vendor"]: row["status"] for row in section(found, "by_vendor")}["github"] == "incomplete"
    assert any("Incomplete: hidden (github) does not show its plan fees" in note for note in found.notes)


def test_anthropics_list_amount_is_gross_cost(total):
    one_day = days((11, 3), (11, 3))
    assert (total("anthropic", one_day, "gross_cost_usd"), total("anthropic", one_day)) == (516, Decimal("412.80"))


def test_a_railway_cycle_that_began_before_its_history_is_judged_by_its_other_days(tmp_path):
    network = Network(Site(tmp_path, datetime(2027, 1, 17, tzinfo=UTC), lean=True), start_date="2026-11-01")
    network.add("railway", settings=f"{SETTINGS['railway']}\nuntil = 2026-11-30", rows=dime)
    network.add("github", settings=f"{SETTINGS['github']}\nsince = 2027-01-01", rows=lambda when: [], plan=None)
    network.configure("[[fixed_fees]]\nvendor = 'github'\nmonthly_usd = 31\nfrom = 2027-01-01")
    network.site.load()
    assert network.site.total(where="vendor = 'railway'") == Decimal("19.90")
    # A typed fee, in turn, settles a GitHub plan that cannot be seen.
    typed = network.site.rows("billing_marts.daily_source_status", "usage_date, fees", "source = 'github'")
    assert {"usage_date": date(2027, 1, 5), "fees": "typed"} in typed


def test_an_agent_first_seen_is_no_incident_and_another_typed_fee_leaves_githubs_seats(tmp_path):
    network = Network(Site(tmp_path, datetime(2026, 12, 14, 12, tzinfo=UTC), lean=True), "2026-10-01")
    network.add("railway", agent_cents=lambda when: 1000, rows=lambda when: costing("railway", 5))
    network.add("github", rows=lambda when: [], plan="team", seats=50)
    network.configure("[[fixed_fees]]\nvendor = 'github'\nservice = 'Marketplace'\nmonthly_usd = 15\nfrom = 2026-10-01")
    assert network.site.run() == {}
    assert network.site.total(where="vendor = 'github' and month(usage_date) = 11") == 215
    assert network.site.query("from ops.incidents") == []
