"""`billing report freshness`."""

from datetime import date

from billing_assets.analysis.completeness.days import list_days
from billing_assets.checks.freshness import read_freshness
from billing_assets.core.days import Window
from billing_assets.pipeline.run_log import failing_sources
from billing_assets.project import Project
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader

COLUMNS = (
    Column("source", "Source"),
    Column("vendor", "Vendor"),
    Column("status", "Status", description="fresh, stale, has_gaps, never_loaded, failing, or overdue for a bill."),
    Column("first_usage_date", "From", blank="never", type=date),
    Column("latest_usage_date", "Through", blank="never", type=date),
    Column("expected_usage_date", "Due through", type=date),
    Column("missing", "Missing"),
    Column("error", "Last error", nullable=True),
    Column("is_held", "Held", in_table=False, type=bool, description="A delivery is held until someone settles it."),
)


def build(reader: Reader, project: Project, window: Window) -> Report:
    """Judged as of now rather than read from the last check, so that a stopped pipeline shows too."""
    errors = failing_sources(reader, project.clock())
    rows = [
        {
            "source": found.feed.source.name,
            "vendor": found.feed.vendor,
            "status": "failing" if found.feed.source.name in errors else found.status,
            "first_usage_date": found.first,
            "latest_usage_date": found.latest,
            "expected_usage_date": found.due,
            "missing": list_days(found.missing),
            "error": errors.get(found.feed.source.name) or (str(found) if found.causes else None),
            "is_held": any(gap.kind == "held" for gap in found.causes),
        }
        for found in read_freshness(reader, project)
    ]
    return Report(project.history, [Section("sources", "Freshness", COLUMNS, rows, "No source is configured.")])
