"""Several accounts at each vendor in one warehouse, built by real dbt."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from billing_assets.demo import anthropic, cloudflare, github, railway, resend
from tests.harness import Site
from tests.vendors.api.network import SETTINGS, Network, costing, day, days

pytestmark = pytest.mark.slow

FACT = "billing_norm.fact_cost_line_items"
JUNE = days((6, 1), (6, 30))
ODD_NAME = "o'b\\r\"ien {{ 1 }} é"


def on(when, *rows):
    return lambda asked: [dict(row) for row in rows] if asked == when else []


def add_railway(network):
    pieces = [("CPU_USAGE", 50), ("CPU_USAGE", 22), ("MEMORY_USAGE_GB", 720), ("NETWORK_TX_GB", Decimal("1.5"))]
    example = [railway.usage_row(*piece) for piece in pieces] + [railway.usage_row("DISK_USAGE_GB", 2880, None)]
    network.add("railway", "example", rows=on(day(6, 3), *example), anchor=1, plan="FREE")
    network.add("railway", "quiet", rows=lambda when: costing("railway", "0.4"), anchor=1)
    network.add("railway", "busy", rows=on(day(6, 9), *costing("railway", 31)), anchor=1)
    network.add("railway", "idle", rows=lambda when: [], anchor=1, plan="HOBBY")
    first_day = on(day(6, 1), *costing("railway", 7))
    network.add("railway", "late", f"{SETTINGS['railway']}\nsince = 2026-06-02", first_day, anchor=1)
    own = "monthly_minimum_usd = 100\n[[sources.deal.prices]]\nfrom = 2026-06-16\negress_gb_usd = 0.025"
    network.add("railway", "deal", f"{SETTINGS['railway']}\n{own}", anchor=1)


def add_resend(network):
    def mail(when):
        sent = {day(6, 2): (49_000, 0), day(6, 10): (1000, 500), day(6, 29): (1001, 500)}.get(when, (0, 0))
        return [resend.volume_row(domain, count) for domain, count in zip(("a.test", "b.test"), sent, strict=True)]

    plan = f"{SETTINGS['resend']}\nhistory_days = 60"
    network.add("resend", settings=plan, rows=mail, anchor=1, kept_days=60)

    def other_mail(when):
        return [resend.volume_row("c.test", sum(row["sent"] for row in mail(when)))]

    network.add("resend", "joined", f"{plan}\nsince = 2026-06-29", other_mail, anchor=1, kept_days=60)


def add_billed(network):
    news = {"cost_type": "agent_time", "model": None, "token_type": None, "novel": {"a": [1.5, 10**40, "\ud83d\x00"]}}
    claude = (
        anthropic.cost_row("41280.000000", "wrkspc_assistant"),
        anthropic.cost_row("250.5", None),
        anthropic.cost_row("100", "wrkspc_odd") | news,
    )
    workspaces = {"wrkspc_assistant": "assistant", "wrkspc_odd": ODD_NAME}
    network.add("anthropic", rows=on(day(6, 3), *claude), workspaces=workspaces)
    network.add("anthropic", "beta", 'endpoint = "analytics"', on(day(6, 4), *claude), workspaces=workspaces)

    minutes = github.usage_item("Actions", "Actions Linux", "acme/api", Decimal("1.5"), Decimal("0.9"))
    seats = github.usage_item("copilot", "Copilot Business", "", Decimal("4.2E-07"))
    network.add("github", rows=on(day(6, 3), minutes, minutes | {"repositoryName": "api"}, seats))

    free = cloudflare.usage_row(Decimal(0), "R2", "R2 Reads (first 1M included)", quantity=166_865)
    plans = [cloudflare.subscription("plan", 25, days((6, 2), (7, 2)), "shop.example.com")]
    network.add("cloudflare", rows=lambda when: [*costing("cloudflare", "0.6"), free], subscriptions=plans)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("money"), datetime(2026, 7, 2, 12, tzinfo=UTC))
    network = Network(site)
    for add in (add_railway, add_resend, add_billed):
        add(network)
    site.load()
    columns = "source, usage_date, line_item_id, project, environment, service, sku, resource_id, usage_amount, "
    return site.rows(FACT, columns + "usage_unit, charge_category, gross_cost_usd, cost_usd, cost_basis, labels")


def lines(built, source, window=JUNE, **equal):
    wanted = {"source": source, **equal}.items()
    return [row for row in built if row["usage_date"] in window and wanted <= row.items()]


def total(built, source, column="cost_usd", **equal):
    return sum(row[column] for row in lines(built, source, **equal))


@pytest.mark.parametrize("source", ["anthropic", "beta"])
def test_anthropics_cents_become_dollars_with_their_workspace_model_and_token_type(built, source):
    rows = {row["project"]: row for row in lines(built, source)}
    dollars = {"assistant": Decimal("412.80"), "Default": Decimal("2.505"), ODD_NAME: 1}
    assert {name: row["cost_usd"] for name, row in rows.items()} == dollars
    assert (rows["assistant"]["resource_id"], rows["assistant"]["sku"]) == ("claude-sonnet-5", "output_tokens")
    labels = {"model": "claude-sonnet-5", "token_type": "output_tokens", "workspace": "assistant"}
    assert labels.items() <= json.loads(rows["assistant"]["labels"]).items()
    assert rows[ODD_NAME]["sku"] == "agent_time"
    assert json.loads(rows[ODD_NAME]["labels"])["workspace"] == ODD_NAME and "null" not in rows[ODD_NAME]["labels"]


def test_github_keeps_gross_and_net_and_both_of_two_like_lines(built):
    actions = {"service": "actions", "project": "api", "resource_id": "acme/api"}
    assert (total(built, "github", "gross_cost_usd", **actions), total(built, "github", **actions)) == (
        3,
        Decimal("1.2"),
    )
    assert total(built, "github", service="copilot", project=None, resource_id=None) == Decimal("0.00000042")


def test_cloudflare_costs_what_each_row_says_and_never_its_running_total_or_quantity(built):
    workers = {"service": "Workers", "sku": "Requests", "project": "shop.example.com", "usage_unit": "Count"}
    assert total(built, "cloudflare", cost_basis="billed") == total(built, "cloudflare", **workers) == 18
    assert total(built, "cloudflare", "usage_amount", service="R2", project=None) == 30 * 166_865


def test_a_cloudflare_fee_is_spread_over_its_period_as_an_estimate(built):
    fees = lines(built, "cloudflare", days((6, 1), (7, 2)), charge_category="fee")
    assert (len(fees), sum(row["cost_usd"] for row in fees)) == (31, 25)
    assert {(row["cost_basis"], row["project"]) for row in fees} == {("estimated", "shop.example.com")}


def test_railways_example_day(built):
    assert total(built, "example") == Decimal("0.285")
    [cpu] = lines(built, "example", sku="CPU_USAGE", usage_amount=72, usage_unit="vCPU-minutes")
    names = {"project": "shop", "environment": "production", "service": "api"}
    assert names.items() <= cpu.items() and json.loads(cpu["labels"]) == names


@pytest.mark.parametrize(("source", "usage", "cycle"), [("quiet", 12, 20), ("busy", 31, 31), ("idle", 0, 5)])
def test_railways_plan_fee_is_a_minimum_and_not_an_extra(built, source, usage, cycle):
    assert (total(built, source, charge_category="usage"), total(built, source)) == (usage, cycle)
    assert lines(built, source, days((7, 1), (7, 2)), charge_category="fee") == []


def test_railways_minimum_counts_the_usage_before_our_first_day(built):
    assert (total(built, "late", charge_category="usage"), total(built, "late")) == (0, 13)


def test_railways_prices_and_minimum_can_be_set(built):
    assert (total(built, "deal", charge_category="usage"), total(built, "deal")) == (Decimal("22.5"), 100)


def test_resends_cycle_sums_to_its_invoice(built):
    assert (total(built, "resend", "usage_amount", charge_category="usage"), total(built, "resend")) == (
        52_001,
        Decimal("22.70"),
    )
    overage = {"charge_category": "usage", "usage_date": day(6, 10)}
    assert [total(built, "resend", project=name, **overage) for name in ("a.test", "b.test")] == [
        Decimal("0.6"),
        Decimal("0.3"),
    ]
    assert total(built, "resend", usage_date=day(6, 3), project=None, charge_category="fee") == Decimal("0.666666667")


def test_resends_overage_counts_the_mail_before_our_first_day(built):
    assert total(built, "joined", charge_category="usage") == Decimal("1.80")


def test_only_what_a_vendor_priced_is_called_billed_and_every_line_has_its_own_id(built):
    billed = {row["source"] for row in built if row["cost_basis"] == "billed"}
    assert billed == {"anthropic", "beta", "github", "cloudflare"}
    assert len({row["line_item_id"] for row in built}) == len(built)
