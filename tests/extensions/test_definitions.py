"""What cannot be joined to our Dagster definitions is left out and named, and the code location still loads."""

import dagster as dg
import pytest

from billing_assets.orchestration.assembly import with_extensions
from billing_assets.orchestration.jobs import Jobs
from billing_assets.orchestration.resources import resource_for
from tests.harness import Site

pytestmark = pytest.mark.slow

ASSET = "@dg.asset(deps=[dg.AssetKey(['billing_marts', 'daily_cost_by_vendor'])], {}) \ndef mine(): ...\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("defs")).configure('start_date = 2026-07-01\n[extensions]\npython = "mine.py"')


def extended(site, code):
    site.write("mine.py", f"import dagster as dg\n{code}")
    return with_extensions(resource_for(lambda: site.project), Jobs(site.project))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("1 / 0", "mine.py cannot be imported: ZeroDivisionError"),
        ("defs = []", "it must be Dagster's Definitions"),
        ("def defs(): raise SystemExit", "SystemExit:  (mine.py, line 2)"),
        ("defs = dg.Definitions(resources={'billing': 1})", "billing"),
        ("defs = dg.Definitions(resources={'io_manager': dg.mem_io_manager})", "io_manager"),
        (ASSET.format("required_resource_keys={'crm'}") + "defs = dg.Definitions([mine])", "crm"),
        (ASSET.format("config_schema={'sheet': str}") + "defs = dg.Definitions([mine])", "sheet"),
    ],
)
def test_broken_definitions_are_left_out(site, code, cause):
    found = extended(site, code)
    assert cause in found.problem
    assert list(found.steps) == ["extensions"]
    dg.Definitions.validate_loadable(found.definitions)


def test_only_assets_downstream_of_ours_are_run_for_the_user(site):
    found = extended(site, ASSET.format("") + "@dg.asset\ndef apart(): ...\ndefs = dg.Definitions([mine, apart])")
    assert (found.problem, list(found.steps)) == (None, ["extensions", "mine"])
    assert dg.AssetKey("apart") in found.definitions.resolve_all_asset_keys()
