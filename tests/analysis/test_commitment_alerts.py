"""Google's commitments are billed as usage, and take the covered usage off with a credit."""

import pytest

from tests.connector.exports import GCP, as_jsonl, at, gcp_row

pytestmark = pytest.mark.slow


def test_buying_a_committed_use_discount_is_no_rise_and_more_usage_on_top_of_it_is(site):
    covered = [{"type": "COMMITTED_USAGE_DISCOUNT", "amount": -100}]
    rows = [gcp_row(day, 100 if day < 50 else 300, credits=covered if day >= 35 else []) for day in range(1, 55)]
    rows += [gcp_row(day, 85, sku={"description": "Commitment v1"}) for day in range(35, 55)]
    site.now = at(57)
    site.write("in/a.jsonl", as_jsonl(rows))
    assert site.configure(GCP).run() == {}
    first_days = site.query("select min(usage_date)::text as day from ops.cost_anomalies")
    assert first_days == [{"day": "2026-07-20"}]
