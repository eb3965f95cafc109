import os
import shutil
from contextlib import ExitStack
from datetime import UTC, date, datetime

import pytest
from playwright.sync_api import sync_playwright

from billing_assets.core.days import Window
from billing_assets.web.workers import Processes
from tests.harness import SAMPLE_CLOCKS
from tests.samples import focus_csv
from tests.web.browsing import LAPTOP, visit
from tests.web.serving import HOSTILE, serving

# The shell has the same engine, and none of the rest of a browser to start and draw.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
)
# A page lasts a moment, so optimizing its scripts never pays.
SHORT_LIVED = "--js-flags=--no-opt --no-maglev --no-flush-bytecode --min-semi-space-size=64"


@pytest.fixture(scope="session")
def demo_server(demo):
    with serving(demo, workers=Processes) as client:
        yield client


@pytest.fixture(params=SAMPLE_CLOCKS)
def company(request, sample):
    """The sample company on the 1st, in mid-month and on the last day. A test that takes it runs three times."""
    return sample(request.param)


@pytest.fixture(scope="session")
def server_of(demo, demo_server):
    """One for each sample, so that it keeps its replies and Chromium keeps Plotly compiled."""
    servers = {demo.folder: demo_server}
    with ExitStack() as started:

        def server(site):
            if site.folder not in servers:
                servers[site.folder] = started.enter_context(serving(site))
            return servers[site.folder]

        yield server


@pytest.fixture
def company_server(company, server_of):
    return server_of(company)


@pytest.fixture(scope="session")
def troubled(shared_site):
    """On 20 July: AWS costs $10 a day, then $12 from 1 July. Oracle costs $100 a day and went silent after 5 July."""
    return shared_site("troubled", datetime(2026, 7, 20, 12, tzinfo=UTC), _run_into_trouble)


def _run_into_trouble(site):
    days = Window.inclusive(date(2026, 6, 1), date(2026, 7, 20))
    site.write("aws.csv", focus_csv({day: 10 if day.month == 6 else 12 for day in days}, resource=HOSTILE))
    site.write("oci.csv", focus_csv({day: 100 for day in days if day <= date(2026, 7, 5)}, provider="Oracle"))
    site.configure(
        f'''
        start_date = 2026-06-01
        sources.aws = {{ type = "focus", path = "aws.csv" }}
        sources.oci = {{ type = "focus", path = "oci.csv" }}
        sources.lost = {{ type = "anthropic", since = 2026-07-15 }}
        taxonomy.team = ["payments"]
        rules = [
            {{ name = "all", set = {{ env = "prod", app = """{HOSTILE}""" }} }},
            {{ name = "payments", match = {{ vendor = "aws" }}, set = {{ team = "payments" }} }},
        ]
        budgets = [{{ name = """{HOSTILE}""", monthly_usd = 100 }}]
        '''
    )
    assert list(site.run()) == ["lost"]


@pytest.fixture(scope="session")
def troubled_server(troubled):
    with serving(troubled) as client:
        yield client


@pytest.fixture(scope="package")
def browser():
    """Not for the whole session: while Playwright runs, `asyncio.run` fails in this thread."""
    chromium = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE, SHORT_LIVED]) as browser,
    ):
        yield browser


@pytest.fixture(scope="package")
def tab(browser):
    """Shared, since each new one starts processes of its own and compiles Plotly again."""
    with browser.new_context(viewport=LAPTOP) as context:
        yield context.new_page()


@pytest.fixture
def page(tab):
    """A blank tab. Any script error, blocked resource or request to another host fails the test."""
    faults = []

    def logged(line):
        # Chromium also logs the status of a page that is a refusal, which `visit` checks.
        is_refusal = "status of 4" in line.text and line.location["url"].partition("#")[0] in documents
        if line.type == "error" and not is_refusal:
            faults.append(line.text)

    def requested(request):
        if request.is_navigation_request():
            documents.add(request.url)
        if not request.url.startswith("http://127.0.0.1:"):
            faults.append(request.url)

    documents = set()
    listeners = {"pageerror": lambda error: faults.append(str(error)), "console": logged, "request": requested}
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.goto("about:blank")
    tab.set_viewport_size(LAPTOP)
    tab.context.clear_cookies()
    assert faults == []


@pytest.fixture
def show(page, company_server):
    """Opens a path of `company`, as in `show("/history", PHONE)`, and gives the tab."""
    return lambda path, size=LAPTOP, status=200: visit(page, company_server, path, size, status)
