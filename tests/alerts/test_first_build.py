"""With no marts yet, a failed build takes the checks down with it. That is still one fault."""

import pytest

from billing_assets.runs.one_shot import OneShot

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unpublished")]

SETTINGS = """
start_date = 2026-07-01
rules = [{ name = "all", set = { env = "prod", app = "web" } }]
fixed_fees = [{ vendor = "figma", monthly_usd = 31, from = 2026-07-01 }]
"""


def titles_after_a_run(site):
    OneShot(site.project).run()
    return sorted(alert["title"] for alert in site.alerts())


def test_a_first_build_that_fails_is_one_alert_and_a_check_that_breaks_later_has_its_own(site):
    assert site.configure(SETTINGS).ingest() == {}
    site.query("alter table billing_raw.fixed_fees_days_raw rename line_id to other")
    assert titles_after_a_run(site) == titles_after_a_run(site) == ["The build of costs failed"]

    site.query("alter table billing_raw.fixed_fees_days_raw rename other to line_id")
    site.query("drop view billing_app.billing_snapshots; create view billing_app.billing_snapshots as select 1 as a")
    assert titles_after_a_run(site) == ["The build of costs failed", "The check of costs failed"]
