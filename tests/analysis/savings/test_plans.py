"""Plans that no longer fit, and those that only nearly do not, from the vendors' replies."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from billing_assets.analysis.savings.falls import find_falls
from billing_assets.analysis.savings.plans.kind import find
from billing_assets.analysis.savings.plans.resend import resend_plan
from billing_assets.analysis.savings.saving import monthly
from billing_assets.analysis.shares import total_on
from billing_assets.demo.resend import volume_row
from billing_assets.reports import savings
from tests.harness import Site
from tests.vendors.api.network import Network, costing, day, days

pytestmark = pytest.mark.slow

SETTLED = list(days((9, 1), (11, 28)))
CHANGE = day(11, 1)
# Fee, emails included, and emails on each day.
MAIL = {
    "outgrown": (20, 50_000, lambda when: 3200),
    "some-overage": (20, 50_000, lambda when: 2100),
    "no-cheaper-plan": (35, 100_000, lambda when: 6500),
    "one-campaign": (20, 50_000, lambda when: 60_000 if when == day(11, 20) else 1000),
    "oversized": (360, 500_000, lambda when: 4000),
    "a-third-full": (360, 500_000, lambda when: 5000),
    "smallest": (20, 50_000, lambda when: 100),
    "idle": (20, 50_000, lambda when: 0),
}
# The commitment in cents, and dollars on each day.
HOSTING = {
    "committed": (100_000, lambda when: 10),
    "short-once": (100_000, lambda when: 40 if when < day(10, 9) else 10),
    "recovered": (100_000, lambda when: 10 if when < day(11, 9) else 40),
    "reached": (30_000, lambda when: 10),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("plans"), datetime(2026, 9, 10, 12, tzinfo=UTC), lean=True)
    network = Network(site, "2026-09-01")
    for name, (cents, dollars) in HOSTING.items():
        network.add("railway", name, rows=lambda when, d=dollars: costing("railway", d(when)), commitment_cents=cents)
    network.add("railway", "hobby", rows=lambda when: costing("railway", "0.01"), plan="HOBBY")
    for name, unfilled in (("spare", 3), ("full", 0), ("hired", 3)):
        network.add("github", name, f'organization = "{name}"', lambda _: [], plan="team", seats=10, unfilled=unfilled)
    assert site.ingest() == {}

    site.now = datetime(2026, 11, 29, 12, tzinfo=UTC)
    network.apis["hired"].unfilled = 0
    for name, (fee, included, sent) in MAIL.items():
        terms = f"monthly_fee_usd = {fee}\nincluded_emails = {included}\noverage_usd_per_1000 = 0.90\nhistory_days = 99"
        network.add("resend", name, terms, lambda when, n=sent: [volume_row("a.test", n(when))], anchor=1, kept_days=99)
    site.load()
    return site


@pytest.fixture(scope="module")
def found(site):
    with site.project.reader() as reader:
        return {each.subject: each for each in find(reader, site.project, site.project.history)}


def today(candidate):
    return candidate.advise(candidate.days)


def mail_plan(site, *names, **changed):
    """The candidate of a company that has only these sources."""
    rows = site.rows(
        "billing_marts.daily_cost_detail",
        "usage_date, source, charge_category, underlying_cost_usd as usd, coalesce(usage_amount, 0) as quantity",
        f"source in {names}",
    )
    plans = [each.model_copy(update=changed.get(each.name)) for each in site.project.sources if each.name in names]
    return resend_plan(rows, plans, SETTLED)


@pytest.mark.parametrize(
    ("name", "action", "saved"),
    [
        ("outgrown", "move to a larger plan", "26.40"),
        ("oversized", "move to a smaller plan", "120.00"),
        ("idle", "cancel the unused plan", "20.00"),
    ],
)
def test_a_mail_plan_that_is_outgrown_or_far_too_large_is_advised_on(site, name, action, saved):
    saving = mail_plan(site, name).advise(SETTLED)
    assert (saving.action, f"{saving.monthly_usd:.2f}") == (action, saved)


@pytest.mark.parametrize("name", ["some-overage", "no-cheaper-plan", "one-campaign", "a-third-full", "smallest"])
def test_a_mail_plan_that_fits_well_enough_is_left_alone(site, name):
    assert mail_plan(site, name).advise(SETTLED) is None


def test_a_mail_plan_is_not_judged_across_a_missing_day_or_a_change_of_plan(site):
    assert mail_plan(site, "oversized").advise([each for each in SETTLED if each != CHANGE]) is None
    assert mail_plan(site, "oversized", oversized={"since": CHANGE}).advise(SETTLED) is None


def test_only_a_change_of_plan_explains_a_fall_in_the_cost_of_mail(site):
    periods = SETTLED[:30], SETTLED[-20:]
    assert not mail_plan(site, "oversized").explains(*periods)
    changes = {"oversized": {"until": day(10, 31)}, "smallest": {"since": CHANGE}}
    assert mail_plan(site, "oversized", "smallest", **changes).explains(*periods)
    assert not mail_plan(site, "oversized", "smallest", oversized=changes["oversized"]).explains(*periods)


def test_overage_that_stops_when_a_cycle_turns_is_no_fall(site):
    assert list(find_falls(mail_plan(site, "outgrown").daily, SETTLED, Decimal(1))) == []


def test_of_several_mail_accounts_the_largest_saving_is_shown(found):
    assert found["resend plan"].advise(SETTLED).monthly_usd == 120


def test_a_minimum_that_two_cycles_fell_short_of_saves_the_smaller_shortfall(found):
    saving = today(found["committed minimum"])
    assert saving.monthly_usd == 690
    assert "minimum of $1,000.00 by $700.00 and $690.00" in saving.evidence


def test_a_minimum_that_is_reached_or_cannot_be_lower_is_left_alone(found):
    assert [today(found[f"{name} minimum"]) for name in ("reached", "short-once", "recovered", "hobby")] == [None] * 4


def test_a_cycle_that_has_no_top_up_yet_does_not_look_like_a_saving(found):
    candidate = found["committed minimum"]
    closed, running = list(days((10, 9), (11, 8))), list(days((11, 9), (11, 28)))
    assert round(total_on(candidate.daily, closed)) == 1000
    assert round(monthly(candidate.daily, running)) == round(monthly(candidate.daily, closed))


def test_the_report_lists_them_and_takes_no_turn_of_a_cycle_for_a_saving(site):
    with site.project.reader() as reader:
        advice, *others = savings.build(reader, site.project, site.project.history).sections
    assert [(row["subject"], row["saving_usd"]) for row in advice.rows] == [
        ("committed minimum", 690),
        ("resend plan", 120),
        ("spare seats", 12),
    ]
    assert [row for section in others for row in section.rows] == []


def test_seats_that_nobody_holds_are_advised_on_from_the_day_they_were_seen(found):
    saving = today(found["spare seats"])
    assert saving.monthly_usd == 12
    assert saving.evidence == "Nobody holds 3 of the 10 paid seats, as seen since 2026-09-10."


def test_seats_that_are_all_held_are_left_alone(found):
    assert today(found["full seats"]) is today(found["hired seats"]) is None


def test_unfilled_seats_change_no_total(site):
    assert site.total(where="source = 'spare'") == site.total(where="source = 'full'") > 0
