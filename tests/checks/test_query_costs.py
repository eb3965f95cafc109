from datetime import date

import pytest

from billing_assets.core.errors import BuildError
from billing_assets.core.tracks import Track
from billing_assets.pipeline.build.rebuild import build
from billing_assets.pipeline.planner.plan import read_plan
from tests.analysis.query_costs.jobs import FILES, TIB, job, lines
from tests.harness import InProcessDbt
from tests.samples import focus_csv

pytestmark = pytest.mark.usefixtures("unpublished")

SETTINGS = f"{FILES}[sources.focus]\npath = 'bill.csv'\n"
EUROS = "[[currency_rates]]\ncurrency = 'EUR'\nper_usd = 0.9\nfrom = 2026-07-01"


def test_queries_are_not_judged_after_a_failed_build_until_their_own_build_passes(site):
    def told():
        return [each for each in site.alerts() if each["alert_key"].startswith("query:")]

    site.configure(SETTINGS + EUROS).build()
    site.write("bill.csv", focus_csv({date(2026, 7, 19): 1}).replace("USD", "EUR"))
    sizes = {day: TIB * (10 if day == 19 else 1) for day in range(1, 20)}
    site.write("jobs/all.jsonl", lines(job(size=size, at=f"2026-07-{day:02} 08:00:00") for day, size in sizes.items()))
    assert site.ingest() == {}
    with pytest.raises(BuildError, match="no_rate_for EUR"):
        site.configure(SETTINGS).build()
    assert site.check()["query_costs"].summary.startswith("Not judged")
    assert told() == []

    project = site.project
    with project.warehouse() as warehouse:
        [hourly] = read_plan(warehouse, project).builds(Track.QUERIES)
        build(project, warehouse, InProcessDbt(project), hourly, lambda result: None)
    assert site.check()["anomalies"].summary.startswith("Not judged")
    assert len(told()) == 1
