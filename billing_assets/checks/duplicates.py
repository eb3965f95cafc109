"""Do two sources deliver the same cost? It is counted once, but one of them is not needed."""

from billing_assets.alerts.outbox import Alert
from billing_assets.analysis.duplicates.advice import advise
from billing_assets.analysis.duplicates.record import read_duplicates, record_duplicates
from billing_assets.checks.check import Check, CheckResult
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.interface import Warehouse


def evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    days = {each.usage_date for each in read_duplicates(warehouse, project)}
    found = list(advise(record_duplicates(project, warehouse))) if days else []
    return CheckResult(
        passed=not found,
        summary="\n".join(map(str, found)) or "no cost arrives through two sources",
        failing_days=sorted(day for day in days if day in project.history) if found else (),
        alerts=[
            Alert(
                ":".join(["duplicates", *each.sources]),
                f"{' and '.join(each.sources)} deliver the same cost",
                (each.finding, each.fix),
                "/health",
            )
            for each in found
        ],
    )


CHECK = Check("duplicates", "billing_norm.fact_cost_line_items", __doc__, evaluate)
