"""Does each invoice in the settings match what the sources delivered for its month?"""

from billing_assets.alerts.outbox import Alert
from billing_assets.analysis.completeness.days import cost_days
from billing_assets.analysis.invoices import (
    INVOICE_MONTH,
    IS_ON_AN_INVOICE,
    Match,
    days_of,
    invoiced_days,
    is_within_tolerance,
    match_invoices,
    typed_invoices,
)
from billing_assets.checks.check import Check, CheckResult
from billing_assets.core.cost_model import BY_APP_SERVICE
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.core.tracks import Track
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Warehouse


def _evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    """Every month is judged, since typing an invoice rebuilds no day."""
    settings = project.settings
    typed = typed_invoices(settings, project.history)
    if not typed:
        return CheckResult(True, "No invoice is in the settings")
    months = Window.spanning(day for _, month in typed for day in days_of(month))
    reach = invoiced_days(months) & project.history
    costs = {
        (row["vendor"], row["month"]): row["cost_usd"]
        for row in warehouse.query(
            f"select vendor, {INVOICE_MONTH} as month, sum(cost_usd) as cost_usd "
            f"from {warehouse.table(BY_APP_SERVICE.name)} where {within('usage_date', reach)} and {IS_ON_AN_INVOICE} "
            "group by 1, 2"
        )
    }
    if all(is_within_tolerance(settings, invoice, costs.get(key, ZERO)) for key, invoice in typed.items()):
        return CheckResult(True, f"Every invoice matches, within {settings.close.tolerance}")

    # A load that no build has taken in may close the gap.
    stale = {f"{day:%Y-%m}" for day in read_plan(warehouse, project).stale_days(Track.COSTS)}
    matches = match_invoices(project, months, costs, cost_days(warehouse, project, months & project.history))
    wrong = [each for each in matches if each.is_finding and each.month not in stale]
    return CheckResult(
        passed=not wrong,
        summary="\n".join(map(str, wrong)) or "Some invoices cannot be compared yet, and the others match",
        failing_days=sorted({day for each in wrong for day in days_of(each.month) & project.history}),
        alerts=[_alert(each, settings.close.tolerance) for each in wrong],
    )


def _alert(match: Match, tolerance: str) -> Alert:
    if match.status == "no_source":
        title = f"The {match.month} invoice of {match.vendor} has no source"
        advice = "Add a source, a sheet of bills or [[fixed_fees]] for it, or correct `vendor` under [[invoices]]."
    else:
        title = f"The {match.month} invoice of {match.vendor} does not match our total"
        advice = (
            f"The tolerance is {tolerance}. Look for missing days, for tax or fees that the source leaves out, "
            "and for an invoice whose period is not the calendar month."
        )
    key = f"invoice:{match.vendor}:{match.month}:{match.status}"
    return Alert(key, title, (str(match), advice), "/health", (("vendor", match.vendor),))


CHECK = Check("invoices", BY_APP_SERVICE.name, __doc__, _evaluate)
