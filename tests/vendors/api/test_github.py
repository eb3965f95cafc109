import pytest

from billing_assets.core.errors import SettingsError, SourceError
from billing_assets.vendors.github import USAGE
from tests.vendors.api.network import costing, day, days, payloads, stated

WINDOW = days((6, 29), (7, 2))


@pytest.mark.parametrize(("kind", "path"), [("organization", "/organizations/acme"), ("user", "/users/acme")])
def test_each_day_is_asked_for_by_year_month_and_day(network, kind, path):
    network.add("github", settings=f'{kind} = "acme"')
    assert stated(network.fetch(WINDOW)) == dict.fromkeys(WINDOW, 1)
    assert [each.url.raw_path.decode() for each in network.requests("/usage")] == [
        f"{path}/settings/billing/usage?year=2026&month={when.month}&day={when.day}" for when in WINDOW
    ]


def test_an_enterprise_includes_its_cost_centers_and_so_equals_its_summary(network):
    def rows(_):
        return costing("github", 1) + [costing("github", 2)[0] | {"cost_center": key} for key in ("c-1", "c-2")]

    network.add("github", settings='enterprise = "big"', rows=rows, cost_centers={"c-1": "Research", "c-2": "Sales"})
    june = days((6, 1), (6, 30))
    delivery = network.fetch(june)
    assert {each["_cost_center"] for each in payloads(delivery)} == {None, "Research", "Sales"}
    [figure] = network.call("vendor_figures", june)
    assert (figure.period, figure.amount) == (june, sum(stated(delivery).values())) == (june, 150)


def test_an_enterprise_beside_one_of_its_organizations_is_refused(network):
    member = [costing("github", 1)[0] | {"organizationName": "Acme"}]
    network.add("github", settings='enterprise = "big"', rows=lambda when: member)
    network.add("github", "own", settings='organization = "other"\nbase_url = "https://github.test"')
    assert network.fetch(WINDOW)
    network.add("github", "own", settings='organization = "acme"\nbase_url = "https://github.test"')
    with pytest.raises(SourceError, match=r"sources\.own, which would count twice"):
        network.fetch(WINDOW)


def test_a_line_of_another_day_is_refused(network):
    network.add("github", rows=lambda when: [costing("github", 30)[0] | {"date": "2026-06-01T00:00:00Z"}])
    with pytest.raises(SourceError, match="another day"):
        network.fetch(WINDOW)


def test_a_reply_without_its_list_is_an_empty_day_but_erases_nothing(network):
    network.add("github")
    stored = {USAGE.name: network.fetch(WINDOW).batches[0].slices}
    network.rewrite("/usage", dict.clear)
    assert stated(network.fetch(WINDOW)) == dict.fromkeys(WINDOW, 0)
    assert stated(network.fetch(WINDOW, stored=stored)) == {}


@pytest.mark.parametrize("settings", ["", 'user = "me"\norganization = "acme"', 'organization = "acme/api"'])
def test_the_settings_must_name_one_account(network, settings):
    network.add("github", settings=settings)
    with pytest.raises(SettingsError, match=r"sources\.github.*organization"):
        _ = network.site.project


def test_an_enterprise_whose_cost_centers_are_an_empty_object_loads(network):
    network.add("github", settings='enterprise = "big"')
    assert stated(network.fetch(WINDOW)) == dict.fromkeys(WINDOW, 1)
    assert network.exchanges[0][1].json() == {}
    network.rewrite("/cost-centers", lambda document: document.update(cost_centers=[{"id": "c-1"}]))
    with pytest.raises(SourceError, match="no costCenters"):
        network.fetch(WINDOW)


@pytest.mark.parametrize(("setting", "last"), [("", day(6, 30)), ("seat_usd = 4", day(7, 20))])
def test_a_fee_that_was_typed_in_for_github_replaces_the_estimate_unless_a_price_is_set(network, setting, last):
    network.add("github", settings=f'organization = "acme"\n{setting}', plan="team", seats=5)
    network.configure("[[fixed_fees]]\nvendor = 'GitHub'\nmonthly_usd = 20\nfrom = 2026-07-01")
    assert max(each["day"] for each in payloads(network.fetch(WINDOW), batch=1)) == last


def test_a_plan_that_can_no_longer_be_read_stays_as_it_was_and_the_run_says_so(network):
    api = network.add("github", plan="team", seats=5)
    known = network.fetch(WINDOW)
    api.plan = None
    hidden = network.fetch(WINDOW)
    assert payloads(hidden, batch=1) == payloads(known, batch=1) != []
    assert "Plan: read" in hidden.notes[0]


@pytest.mark.parametrize(
    ("service", "is_the_plan"), [("GitHub Team seats", True), ("Copilot Pro", False), ("Copilot seats", False)]
)
def test_only_a_fee_that_names_the_plan_and_nothing_else_replaces_the_estimate(network, service, is_the_plan):
    network.add("github", plan="team", seats=5)
    network.configure(f"[[fixed_fees]]\nvendor = 'github'\nservice = '{service}'\nmonthly_usd = 9\nfrom = 2026-06-01")
    assert (payloads(network.fetch(WINDOW), batch=1) == []) is is_the_plan


def test_days_that_are_fetched_again_keep_the_seats_of_their_time(network):
    api = network.add("github", plan="team", seats=5)
    network.fetch(WINDOW)
    network.site.now, api.seats = network.site.now.replace(day=22), 9
    seats = {each["day"]: each["seats"] for each in payloads(network.fetch(days((6, 1), (7, 22))), batch=1)}
    assert seats == dict.fromkeys(days((6, 1), (7, 21)), 5) | {day(7, 22): 9}


@pytest.mark.slow
@pytest.mark.lean
def test_a_typed_fee_for_something_else_leaves_unknown_seats_unknown(network):
    network.add("github", plan=None)
    fee = "[[fixed_fees]]\nvendor = 'github'\nmonthly_usd = 9\n"
    yearly = "[[fixed_fees]]\nvendor = 'github'\namount = 90\nevery = 'year'\nfrom = 2026-07-10"
    network.configure(
        f"{fee}service = 'Marketplace'\nfrom = 2026-06-01\nto = 2026-07-31\n"
        f"{fee}from = 2026-07-01\nto = 2026-07-09\n{yearly}"
    )
    network.site.load()
    rows = network.site.rows("billing_marts.daily_source_status", "usage_date, fees", "source = 'github'")
    assert {(row["usage_date"].month, row["fees"]) for row in rows} == {(6, "unknown"), (7, "typed")}


@pytest.mark.slow
@pytest.mark.lean
def test_seats_from_before_the_first_reading_are_unknown_until_they_are_stated(network):
    def unknown_days():
        network.site.load()
        rows = network.site.rows("billing_marts.daily_source_status", "usage_date", "fees = 'unknown'")
        return sorted(row["usage_date"] for row in rows), network.site.total(where="month(usage_date) = 6")

    network.add("github", plan="team", seats=5, rows=lambda when: [])
    assert unknown_days() == (list(days((6, 1), (7, 19))), 20)
    network.add("github", settings='organization = "acme"\nearlier_seats = 3', plan="team", seats=5, rows=lambda _: [])
    assert unknown_days() == ([], 12)
