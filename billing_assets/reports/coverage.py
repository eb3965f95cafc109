"""`billing report coverage`."""

from collections.abc import Sequence

from billing_assets.analysis.attribution.coverage import LIMIT, cost_by_labels, largest_unmatched, share
from billing_assets.analysis.attribution.suggested_rules import suggest_rules
from billing_assets.analysis.completeness.days import BY_APP, cost_days
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.core.days import Window
from billing_assets.core.money import dollars
from billing_assets.core.notes import SuggestedRules
from billing_assets.project import Project
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

VENDOR = Column("vendor", "Vendor")
SHARE_TERMS = (
    Column("unattributed_absolute_usd", "Unattributed, as counted", "money", in_table=False, nullable=True),
    Column(
        "absolute_cost_usd",
        "Cost, as counted",
        "money",
        in_table=False,
        nullable=True,
        description="What the share is of: each line at its gross or underlying cost, without its sign.",
    ),
)

_SUMS = (
    "cost_usd",
    "unattributed_cost_usd",
    "underlying_cost_usd",
    "unattributed_underlying_cost_usd",
    "absolute_gross_usd",
    "unattributed_gross_usd",
    "absolute_cost_usd",
    "unattributed_absolute_usd",
)


def build(reader: Reader, project: Project, window: Window, most: int = 10) -> Report:
    vendors = reader.query(
        f"select vendor, {', '.join(f'sum({key}) as {key}' for key in _SUMS)} "
        f"from {reader.table('billing_marts.unattributed_cost_daily', window)} where {within('usage_date', window)} "
        "group by vendor order by unattributed_absolute_usd desc, vendor"
    )
    total = [{key: sum(row[key] for row in vendors) for key in _SUMS}] if vendors else []
    items = largest_unmatched(reader, window, most, project.settings.own_dimensions)
    notes = describe_gaps(cost_days(reader, project, window, by=BY_APP))
    notes += [*_explain_share(total), *_add_rules(reader, project, window, items)]

    no_cost = "No cost on these days."
    in_all = coverage_columns(vendors)
    by_vendor = (VENDOR, *in_all)
    sections = [
        Section("vendors", f"Cost without an env or an app, {window}", by_vendor, _with_share(vendors), no_cost),
        Section("total", f"In all (the check wants under {LIMIT:.0%} a day)", in_all, _with_share(total), no_cost),
        Section("unmatched", "Largest unmatched items", unmatched_columns(items), items, "None."),
    ]
    return Report(window, sections, notes, counts="billed, underlying and gross cost")


def coverage_columns(rows: Sequence[Row]) -> list[Column]:
    both = differ(rows, "cost_usd", "underlying_cost_usd")
    both |= differ(rows, "unattributed_cost_usd", "unattributed_underlying_cost_usd")
    return [
        Column("cost_usd", "Billed" if both else "Cost", "money"),
        Column("unattributed_cost_usd", "Of which unattributed" if both else "Unattributed", "money"),
        Column("absolute_gross_usd", "Gross", "money", in_table=False),
        Column("unattributed_gross_usd", "Unattributed gross", "money", in_table=False),
        Column("unattributed_share", "Share of gross", "share", in_table=False, nullable=True),
        Column("underlying_cost_usd", "Underlying", "money", in_table=both),
        Column("unattributed_underlying_cost_usd", "Of which unattributed", "money", in_table=both),
        Column("unattributed_absolute_share", "Share", "share", nullable=True),
        *SHARE_TERMS,
    ]


def unmatched_columns(items: Sequence[Row]) -> list[Column]:
    both = differ(items, "net_usd", "underlying_cost_usd")
    return [
        VENDOR,
        Column("project", "Project", nullable=True),
        Column("service", "Service", nullable=True),
        Column("lacks", "Lacks"),
        Column("gross_usd", "Gross", "money"),
        Column("net_usd", "Billed" if both else "Net", "money"),
        Column("rule", "Rule", in_table=False, nullable=True, description="TOML. The values that it sets are guesses."),
        Column("underlying_cost_usd", "Underlying", "money", in_table=both),
    ]


def differ(rows: Sequence[Row], billed: str, underlying: str) -> bool:
    """Then people see both. Cost on credit is not billed, and a commitment's purchase is not underlying cost."""
    return any(dollars(row[billed]) != dollars(row[underlying]) for row in rows)


def _with_share(rows: list[Row]) -> list[Row]:
    return [
        row
        | {
            "unattributed_share": share(row["unattributed_gross_usd"], row["absolute_gross_usd"]),
            "unattributed_absolute_share": share(row["unattributed_absolute_usd"], row["absolute_cost_usd"]),
        }
        for row in rows
    ]


def _explain_share(total: Sequence[Row]) -> list[str]:
    return [
        f"The share is {dollars(row['unattributed_absolute_usd'])} of {dollars(row['absolute_cost_usd'])}. "
        "Credits and refunds add to these, as do both a prepayment and its days, so that none can hide a gap."
        for row in total
        if row["unattributed_absolute_usd"] and differ([row], "absolute_cost_usd", "underlying_cost_usd")
    ]


def _add_rules(reader: Reader, project: Project, window: Window, items: list[Row]) -> list[str]:
    """Gives each item its `rule`, and returns the note that prints them."""
    if not items:
        return []
    marked = cost_by_labels(reader, window, items)
    for item, rule in zip(items, suggest_rules(items, marked, project.settings), strict=True):
        item["rule"] = rule
    advice = f"Paste these at the end of {project.settings.file.name}, and correct the values that they set."
    if project.settings.demo:
        advice = "In your own project you would paste these. In the sample's file they replace all of its rules."
    rules = [item["rule"] for item in items if item["rule"]]
    return [SuggestedRules("\n\n".join([f"# {advice}", *rules]))] if rules else []
