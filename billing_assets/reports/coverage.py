"""`billing report coverage`."""

from billing_assets.analysis.attribution.coverage import LIMIT, largest_unmatched, share
from billing_assets.analysis.attribution.suggested_rules import in_paste_order, suggest_rules
from billing_assets.analysis.completeness.days import cost_days, describe_gaps
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_SUMS = (
    Column("cost_usd", "Cost", "money"),
    Column("unattributed_cost_usd", "Unattributed", "money"),
    Column("absolute_gross_usd", "Gross", "money", in_table=False),
    Column("unattributed_gross_usd", "Unattributed gross", "money", in_table=False),
)
_COVERAGE = (*_SUMS, Column("unattributed_share", "Share of gross", "share"))
_UNMATCHED = (
    Column("vendor", "Vendor"),
    Column("project", "Project"),
    Column("service", "Service"),
    Column("lacks", "Lacks"),
    Column("gross_usd", "Gross", "money"),
    Column("net_usd", "Net", "money"),
    Column("rule", "Rule", in_table=False),
)


def build(reader: Reader, project: Project, window: Window, most: int = 10) -> Report:
    vendors = reader.query(
        f"select vendor, {', '.join(f'sum({column.key}) as {column.key}' for column in _SUMS)} "
        f"from {reader.table('billing_marts.unattributed_cost_daily', window)} where {within('usage_date', window)} "
        "group by vendor order by unattributed_gross_usd desc, vendor"
    )
    total = [{column.key: sum(row[column.key] for row in vendors) for column in _SUMS}] if vendors else []
    items = largest_unmatched(reader, window, most)
    for item, rule in zip(items, suggest_rules(items, project.settings), strict=True):
        item["rule"] = rule

    no_cost = "No cost on these days."
    by_vendor = (Column("vendor", "Vendor"), *_COVERAGE)
    sections = [
        Section("vendors", f"Cost without an env or an app, {window}", by_vendor, _with_share(vendors), no_cost),
        Section("total", f"In all (the check wants under {LIMIT:.0%} a day)", _COVERAGE, _with_share(total), no_cost),
        Section("unmatched", "Largest unmatched items", _UNMATCHED, items, "None."),
    ]
    notes = describe_gaps(cost_days(reader, project, window))
    if rules := in_paste_order(items):
        advice = f"# Paste these at the end of {project.settings.file.name}, and correct the values that they set."
        if project.settings.demo:
            advice = "# In your own project you would paste these. In the sample's file they replace all of its rules."
        notes.append("\n\n".join([advice, *rules]))
    return Report(window, sections, notes)


def _with_share(rows: list[Row]) -> list[Row]:
    return [
        row | {"unattributed_share": share(row["unattributed_gross_usd"], row["absolute_gross_usd"])} for row in rows
    ]
