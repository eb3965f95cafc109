"""The sample company's closed month. Its history is loaded all at once, so the close is made as it would have been."""

from billing_assets.analysis.close.journal import Entry, basis_of, read_entries
from billing_assets.analysis.close.lines import read_lines
from billing_assets.analysis.close.tie_out import tie_out
from billing_assets.core.tracks import Track
from billing_assets.demo.company import LATE_SERVICE, Company
from billing_assets.pipeline.closing import dimensions_of, freeze, stale_before
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.project import Project
from billing_assets.warehouse.interface import Warehouse


def close_sample_month(project: Project, warehouse: Warehouse) -> None:
    """Freezes the month without the correction that came later, for the check to find like any other."""
    company = Company(project.settings.start_date, project.clock())
    month = f"{company.closed_month.start:%Y-%m}"
    if company.now < company.corrected_at or month in read_entries(warehouse):
        return
    plan = read_plan(warehouse, project)
    if not plan.recorded[Track.COSTS] or stale_before(plan, company.closed_at.date()):
        return
    dimensions = dimensions_of(project)
    built = read_lines(warehouse, project, month, dimensions)
    lines = [line for line in built if line.key.service != LATE_SERVICE]
    if len(lines) < len(built):
        basis = basis_of(warehouse, project, month, dimensions, lines)
        found = tie_out(warehouse, project, month, dimensions, lines)
        freeze(warehouse, Entry(month, 1, company.closed_at, basis, found), lines)
