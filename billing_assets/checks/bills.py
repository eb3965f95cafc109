"""Does each sheet have the recurring bills that are due, and no vendor that another source counts too?"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import TypeVar

from billing_assets.alerts.outbox import Alert
from billing_assets.analysis.completeness.counted_twice import CountedTwice, counted_twice
from billing_assets.analysis.completeness.overdue import Overdue, overdue_bills
from billing_assets.checks.check import Check, CheckResult
from billing_assets.connector.bills import read_bills
from billing_assets.connector.delivery import to_json
from billing_assets.core.days import DAY, Window
from billing_assets.project import Project
from billing_assets.vendors.sheet import Sheet
from billing_assets.vendors.sheet.columns import ROWS
from billing_assets.warehouse.interface import Row, Warehouse
from billing_assets.warehouse.tables.alerts import ALERT_OUTBOX

Finding = TypeVar("Finding")

# A neglected sheet's bills fall due one by one, and are gathered into a message a week.
_QUIET = 7 * DAY


def bills_checks(project: Project) -> list[Check]:
    has_sheet = any(isinstance(source, Sheet) for source in project.sources)
    return [Check("bills", ROWS.name, __doc__, _evaluate)] if has_sheet else []


def _evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    """It reads only what BigQuery does not bill."""
    bills, today = read_bills(warehouse), project.today
    sheets = [source for source in project.sources if isinstance(source, Sheet)]
    overdue = {sheet.name: overdue_bills(sheet, bills[sheet.name], today) for sheet in sheets}
    twice = counted_twice(warehouse, project)
    findings = [*(str(each) for found in overdue.values() for each in found.values()), *map(str, twice)]
    raised = warehouse.read_whole(ALERT_OUTBOX) if findings else []
    alerts = [alert for name, found in overdue.items() for alert in _overdue_alert(name, found, raised, today)]
    for sheet in sheets:
        alerts += _twice_alert(sheet.name, [each for each in twice if each.sheet == sheet.name], raised)
    return CheckResult(not findings, " ".join(findings) or "no bill is overdue or counted twice", alerts=alerts)


def _overdue_alert(sheet: str, overdue: Mapping[str, Overdue], raised: Sequence[Row], today: date) -> Iterator[Alert]:
    prefix = f"overdue:{sheet}:"
    new = _untold({to_json([vendor, each.due]): each for vendor, each in overdue.items()}, prefix, raised)
    recent = [row for row in raised if row["alert_key"].startswith(prefix) and row["raised_at"].date() + _QUIET > today]
    if new and not recent:
        vendors = [each.last.vendor for each in new.values()]
        fix = (
            "Until it is typed in, those days are unfinished and the forecast expects it. "
            f"If a vendor has ended, add ended = {to_json(vendors[:1])} to [sources.{sheet}], "
            "or put `no` in a `renews` column of its last bill."
        )
        title = f"{'A bill is' if len(new) == 1 else f'{len(new)} bills are'} overdue in {sheet}"
        about = (("source", sheet), *(("vendor", vendor) for vendor in vendors))
        yield Alert(prefix + "".join(new), title, (*map(str, new.values()), fix), "/health", about)


def _twice_alert(sheet: str, twice: Sequence[CountedTwice], raised: Sequence[Row]) -> Iterator[Alert]:
    prefix = f"twice:{sheet}:"
    if new := _untold({to_json([each.vendor, each.other]): each for each in twice}, prefix, raised):
        vendors = sorted({each.vendor for each in new.values()})
        fix = (
            f"If it is the same cost, add skip_vendors = {to_json(vendors)} to [sources.{sheet}], or end the other. "
            "If it is not, list the vendor in `separate_vendors` there. Until then, totals with it are incomplete."
        )
        about = (("source", sheet), *(("vendor", vendor) for vendor in vendors))
        lines = (*map(str, new.values()), fix)
        yield Alert(prefix + "".join(new), f"Cost in {sheet} may count twice", lines, "/health", about)


def _untold(found: Mapping[str, Finding], prefix: str, raised: Sequence[Row]) -> dict[str, Finding]:
    """An alert's key lists the findings that it told of."""
    told = "".join(row["alert_key"] for row in raised if row["alert_key"].startswith(prefix))
    return {key: found[key] for key in sorted(found) if key not in told}
