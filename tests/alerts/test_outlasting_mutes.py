"""A new service is a notice of one day, and must not stay muted with that day."""

from datetime import date, timedelta

import pytest

from billing_assets.alerts.incidents.muting import unmuted_on
from billing_assets.analysis.anomalies.wording import episode_incident
from billing_assets.config.mutes import Mute
from billing_assets.core.days import DAY, Window, midnight
from tests.analysis.days import day, episodes, series
from tests.samples import focus_csv

pytestmark = [pytest.mark.slow, pytest.mark.lean, pytest.mark.usefixtures("unpublished")]


def costing(service, usd, days):
    rows = focus_csv(dict.fromkeys(days, usd), resource=service).splitlines()[1:]
    return [",".join([*row.split(",")[:-2], service, service]) for row in rows]


def test_a_mute_may_last_to_the_last_date_there_is():
    [episode] = episodes([10] * 21 + [100])
    forever = Mute.model_validate({"from": day(0), "to": date.max})
    assert unmuted_on(episode_incident(series([10] * 21 + [100]), episode), [forever]) + 7 * DAY > day(10_000)


def test_a_new_service_is_announced_once_if_it_outlasts_its_mute(site):
    mute = f"{{ from = {day(21)}, to = {day(23)} }}"
    site.configure(f"start_date = {day(0)}\nalerts.mutes = [{mute}]\n[sources.focus]\npath = 'x.csv'")
    for today in (day(23), day(27)):
        site.now = midnight(today) + timedelta(hours=12)
        rows = costing("Compute", 2000, Window(day(0), today)) + costing("Left on", 60, Window(day(21), today))
        rows += costing("Backfill", 60, Window(day(21), min(today, day(24))))
        site.write("x.csv", "\n".join([focus_csv({}).strip(), *rows]) + "\n")
        assert site.run() == {}
    site.check()
    told = [each["title"] for each in site.alerts() if each["alert_key"].startswith("anomaly:")]
    assert told == ["New service at aws without an env: Left on"]
