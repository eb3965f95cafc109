import pytest

from billing_assets.alerts.incidents.record import found_by, read_incidents
from billing_assets.checks import anomalies, query_costs
from billing_assets.core.days import Window


@pytest.mark.slow
@pytest.mark.parametrize(("module", "detector"), [(anomalies, "anomaly"), (query_costs, "query")])
def test_an_open_incident_lists_all_its_days_though_only_today_is_judged(demo_copy, module, detector):
    project = demo_copy.project
    with project.warehouse() as warehouse:
        result = module.CHECK.evaluate(project, warehouse, Window.ending(project.today, 1))
        [incident] = [each for each in found_by(detector, read_incidents(warehouse)) if each.status == "open"]
    assert len(incident.days) > 1
    assert (result.passed, result.failing_days) == (False, list(incident.days))
