"""The sample company has a closed month with a late correction."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from billing_assets.core.days import DAY, Window, midnight
from billing_assets.demo import focus
from billing_assets.demo.company import HISTORY_DAYS, LATE_SERVICE, Company
from billing_assets.reports import close


def test_on_any_first_day_a_whole_month_has_been_closed_and_corrected():
    for today in Window(date(2027, 1, 1), date(2029, 1, 1)):
        company = Company(today - (HISTORY_DAYS - 1) * DAY, midnight(today))
        assert company.closed_month & company.days == Window.month_of(company.closed_month.start)
        assert company.corrected_at <= company.now


@pytest.mark.parametrize(("day", "is_there"), [(6, False), (8, True)])
def test_the_correction_is_in_the_vendors_file_only_after_the_close(tmp_path, day, is_there):
    focus.write_files(tmp_path, Company(date(2026, 10, 9), datetime(2026, 12, day, tzinfo=UTC)))
    assert (LATE_SERVICE in (tmp_path / "redis/focus.csv").read_text()) is is_there


@pytest.mark.slow
def test_it_tied_out_and_its_correction_is_listed_and_alerted(demo):
    with demo.project.reader() as reader:
        report = close.build(reader, demo.project, demo.project.history)
    rows = {section.key: section.rows for section in report.sections}
    [change] = rows["changes"]
    assert (change["cause"], change["vendor"], change["cost_usd"]) == ("vendor", "redis", Decimal("12.40"))
    assert [row["overridden"] for row in rows["closes"]] == [None]
    assert not any("have changed" in note for note in report.notes)
    november = "usage_date >= date '2026-11-01' and usage_date < date '2026-12-01'"
    assert sum(row["usage_cost_usd"] for row in (*rows["statement"], change)) == demo.total(where=november)
    assert sum(alert["alert_key"].startswith("close:2026-11") for alert in demo.alerts()) == 1
