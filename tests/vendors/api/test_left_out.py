"""What a total is known to leave out is said beside it."""

import pytest

from billing_assets.core.days import DAY
from billing_assets.reports import daily, forecast, monthly, overview, reconciliation, top_drivers, unit_costs
from tests.harness import Site
from tests.vendors.api.network import Network, day, days
from tests.web.serving import API, serving

pytestmark = pytest.mark.slow

JULY = days((7, 1), (7, 20))
UNREPORTED = (
    "Not included: tax (anthropic, github); credits, seats, Priority Tier commitments (anthropic); "
    "Marketplace, Sponsors, volume licenses, plan changes before the first run (github). "
    "The vendors' APIs leave these out."
)
REMOVED = "Not included: $20.00 for 2026-07-01 to 2026-07-20 from second, which is no longer in the settings."


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A dollar a day each. One source was then removed and one renamed, and `start_date` moved on from 20 June."""
    network = Network(Site(tmp_path_factory.mktemp("left-out")), start_date="2026-06-20")
    network.add("anthropic", "claude")
    network.add("github")
    network.add("github", "second", 'organization = "second"')
    network.site.load()
    del network.tables["claude"], network.tables["second"]
    network.site.now += DAY / 24
    network.start_date = "2026-07-01"
    network.add("anthropic")
    network.site.load()
    return network.site


def notes(site, module, window=JULY):
    with site.project.reader() as reader:
        return [note for note in module.build(reader, site.project, window).notes if note.startswith("Not included")]


@pytest.mark.parametrize("module", [daily, monthly, overview, forecast, top_drivers, unit_costs, reconciliation])
def test_each_report_says_what_the_vendors_and_the_settings_leave_out(site, module):
    removed, earlier, unreported = notes(site, module)
    assert removed.startswith(REMOVED)
    assert "$11.00 for 2026-06-20 to 2026-06-30" in earlier and "start_date" in earlier
    assert unreported == UNREPORTED


def test_days_after_start_date_hear_only_of_their_own(site):
    removed, _ = notes(site, daily, days((7, 5), (7, 6)))
    assert "$2.00 for 2026-07-05 to 2026-07-06 from second" in removed


def test_the_api_names_only_what_its_filter_could_hold_and_pages_say_it_once(site):
    with serving(site) as client:
        reply = client.get(f"{API}/daily", params={"vendor": "anthropic", "from": str(day(7, 2))}).json()
        pages = [client.get(path).text for path in ("/", "/history", "/unit-economics", "/health")]
    assert reply["notes"] == [
        "Not included: tax, credits, seats, Priority Tier commitments (anthropic). The vendors' APIs leave these out."
    ]
    assert [(page.count("Priority Tier"), page.count(REMOVED)) for page in pages] == [(1, 1)] * 4
    assert "A source is missing" not in pages[1]


def test_a_removed_source_is_not_called_left_out_while_the_total_still_holds_it(site):
    project = site.project
    project.sources = [each for each in project.sources if each.name != "github"]
    with project.reader() as reader:
        report = daily.build(reader, project, JULY)
    assert "github" in {row["vendor"] for row in report.sections[0].rows}
    assert not [note for note in report.notes if "from github, which" in note]
