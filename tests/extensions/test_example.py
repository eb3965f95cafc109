"""The example in examples/acme, as the tutorial has it."""

from datetime import date
from decimal import Decimal

import pytest

from billing_assets.pipeline.planner.staged import is_readable
from tests.extensions.acme import connect, doctor, edit, install, run, settled
from tests.harness import InProcessDbt, Site
from tests.orchestration.daemon_steps import daemon_steps
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unpublished")]

OWNERS = "billing_custom.daily_cost_by_owner"
WHOLE_HISTORY = """
select vendor, sum(cost_usd) as cost_usd from {{ ref('daily_cost_by_vendor') }}
where {{ in_history('usage_date') }} group by vendor
"""


def statement(site, day):
    rows = (line.split(",") for line in (site.folder / "statements" / f"{day}.csv").read_text().split())
    return {owner: Decimal(cost) for owner, cost in rows}


def statements_written(site):
    """Since the last call."""
    files = sorted((site.folder / "statements").iterdir())
    for file in files:
        file.unlink()
    return [date.fromisoformat(file.stem).day for file in files]


@pytest.mark.parametrize("kind", [Site, BigQuerySite])
def test_a_private_source_a_model_and_an_asset_build_around_ours(tmp_path, kind):
    site = install(kind(tmp_path))
    site.write("my_dbt/models/whole.sql", WHOLE_HISTORY)
    site.write("my_dbt/models/whole.yml", "models: [{name: whole, columns: [{name: vendor, data_tests: [unique]}]}]")
    edit(site, "my_dbt/models/daily_cost_by_owner.yml", ", cluster_by: [owner]", "")
    assert run(site) == []
    assert settled(site) == (Decimal("37.50"), "complete")
    assert site.total(where="vendor = 'acme' and service = 'Storage' and cost_basis = 'billed'") == 5
    assert site.total(OWNERS, "owner = 'platform'") == 55
    with site.project.warehouse() as warehouse:
        whole = warehouse.query(f"select * from {warehouse.table('billing_custom.whole')} order by vendor")
        assert is_readable(warehouse, "stg_acme")  # or every run would stage all of its days again
    assert whole == [{"vendor": "acme", "cost_usd": 55}, {"vendor": "figma", "cost_usd": 20}]
    assert statement(site, "2026-07-03") == {"design": 1, "platform": Decimal("2.75")}
    assert [alert["title"] for alert in site.alerts() if "acme" in alert["title"] or "fail" in alert["title"]] == []
    assert doctor(site) == ""
    if kind is BigQuerySite:
        site.analyze_sent()


def test_the_sensors_rebuild_what_new_data_or_an_edit_has_changed(site, monkeypatch):
    with daemon_steps(install(site)) as daemon:
        monkeypatch.setattr("billing_assets.orchestration.dbt_assets.Dbt", InProcessDbt)
        assert "build_extensions" in daemon.settle()
        assert statements_written(site) == list(range(1, 21))

        graph = daemon.definitions.resolve_asset_graph()
        parents = {key.path[-1]: {p.path[-1] for p in graph.get(key).parent_keys} for key in graph.get_all_asset_keys()}
        assert parents["stg_acme"] == {"acme_charges_raw"}
        assert "stg_acme" in parents["fact_cost_line_items"]
        assert parents["daily_cost_by_owner"] == {"daily_cost_by_vendor", "vendor_owners"}
        assert parents["owner_statements"] == {"daily_cost_by_owner"}

        daemon.scheduled_ingest()
        assert not {"build", "build_extensions"} & set(daemon.settle())

        connect(site, late=[{"day": "2026-07-17", "product": "Support", "amount": "100"}])
        daemon.scheduled_ingest()
        daemon.settle()
        assert statement(site, "2026-07-17")["platform"] == Decimal("102.75")
        assert statements_written(site) == [17, 18, 19, 20]

        edit(site, "my_dbt/models/daily_cost_by_owner.sql", "sum(costs.cost_usd)", "2 * sum(costs.cost_usd)")
        assert not {"ingest", "build"} & set(daemon.settle())
        assert statement(site, "2026-07-01")["design"] == 2

        edit(site, "my_dbt/models/stg_acme.sql", "payload_number('amount')", "'1'")
        edit(site, "my_dbt/models/stg_acme.sql", "'billed'", "'estimated'")
        daemon.settle()
        assert settled(site) == (30, "complete")
        assert statement(site, "2026-07-01")["platform"] == 4
