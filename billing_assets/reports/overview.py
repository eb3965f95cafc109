"""The month so far, beside the same days of the month before. A whole month stands beside the whole month before."""

from collections.abc import Sequence
from dataclasses import replace

from billing_assets.analysis.completeness.days import BY_APP, TotalStatus, cost_days
from billing_assets.config.attribution import UNATTRIBUTED
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, sum_of_known
from billing_assets.core.notes import Incomplete
from billing_assets.project import Project
from billing_assets.reports import waterfall
from billing_assets.reports.comparison import Comparison, compare
from billing_assets.reports.costs import Costs, cost_by, with_costs
from billing_assets.reports.coverage import SHARE_TERMS
from billing_assets.reports.explain import default_baseline
from billing_assets.reports.measures import in_every_measure, key_in
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_CHANGE = (
    Column(
        "before_usd",
        "Last month, same days",
        "money",
        blank="unknown",
        in_table=False,
        description="Last month, on the days that each source finished in both months, with fixed charges held level.",
        measure=Counting.BILLED,
    ),
    Column(
        "after_usd",
        "This month, same days",
        "money",
        blank="unknown",
        in_table=False,
        description="This month, on those days.",
        measure=Counting.BILLED,
    ),
    Column("change_usd", "Like for like", "change", blank="unknown", measure=Counting.BILLED),
    Column("change_share", "Change, as a share", "share", in_table=False, nullable=True, measure=Counting.BILLED),
    Column("days_compared", "Days compared", "number", in_table=False, description="The fewest for any source."),
)
_UNATTRIBUTED = (
    Column("unattributed_cost_usd", "Unattributed", "money", blank="unknown", measure=Counting.BILLED),
    Column(
        "unattributed_share",
        "Share of gross",
        "share",
        blank="unknown",
        in_table=False,
        description="By absolute gross cost.",
    ),
    Column(
        "unattributed_absolute_share", "Share", "share", blank="unknown", description="As the coverage check judges it."
    ),
    *SHARE_TERMS,
)
_WHOLE = (
    Column(
        "whole_before_usd",
        "Before",
        "money",
        blank="unknown",
        description="All that is known of the same days of last month, or of all of it beside a whole month.",
        measure=Counting.BILLED,
    ),
    Column(
        "whole_change_usd",
        "Change",
        "change",
        blank="unknown",
        description="`cost_usd` less `whole_before_usd`. Null if either is incomplete.",
        measure=Counting.BILLED,
    ),
    Column("whole_change_share", "Change, as a share", "share", in_table=False, nullable=True, measure=Counting.BILLED),
    Column("before_status", "Status before", in_table=False, type=TotalStatus),
    Column(
        "estimated_before_usd",
        "Of which estimated",
        "money",
        in_table=False,
        nullable=True,
        description="The part of `whole_before_usd` that is an estimate.",
        measure=Counting.BILLED,
    ),
)
TOTAL_COLUMNS = in_every_measure(*with_costs(after=(*_CHANGE, *_UNATTRIBUTED)), *_WHOLE)
VENDOR_COLUMNS = in_every_measure(*with_costs(Column("vendor", "Vendor"), after=_CHANGE), *_WHOLE)
_RUNNING = Column("mtd_cost_usd", "Month to date", "money", blank="unknown", measure=Counting.BILLED)
_DAYS = with_costs(Column("usage_date", "Day"), after=[_RUNNING])


def build(reader: Reader, project: Project, window: Window, measure: Counting | None = None) -> Report:
    """For the month of the window's last day."""
    so_far = Window.month_through(window.last)
    baseline = default_baseline(so_far)
    last_month = Window.month_of(baseline.start)
    both = Window(last_month.start, so_far.end) & project.history
    behind = cost_days(reader, project, both, by=BY_APP)
    daily = cost_by(reader, project, both, ["usage_date", "vendor"], days=behind, measure=measure)
    month = _cut(daily, so_far)
    comparison = compare(reader, project, so_far, baseline, measure=measure)
    targets = cost_by(reader, project, so_far & project.history, ["app", "env"], days=month.days, measure=measure)
    unattributed = _unattributed(reader, so_far, targets.rows)
    by_vendor, before = month.regrouped(["vendor"]), _cut(daily, baseline).rows
    total = [row | _change(comparison) | _estimated(before) | unattributed for row in month.regrouped([]).rows]
    vendors = [
        row | _change(_only(comparison, row["vendor"])) | _estimated(_of(before, row["vendor"]))
        for row in by_vendor.rows
    ]
    days, days_before = _running(month), _running(_cut(daily, last_month))
    sections = [
        Section("total", "Month to date", TOTAL_COLUMNS, total, measure=measure),
        Section("vendors", "By vendor", VENDOR_COLUMNS, vendors, measure=measure),
        targets.section("apps", "By app", Column("app", "App")),
        targets.section("envs", "By environment", Column("env", "Env")),
        Section("days", "This month", _DAYS, days, measure=measure),
        Section("last_month", "Last month", _DAYS, days_before, measure=measure),
        Section("running", "Running total", _DAYS, [*days_before, *days], in_table=False, measure=measure),
        waterfall.section(comparison),
    ]
    notes = [*month.notes, *_comparison_notes(comparison)]
    if so_far.start < project.history.start:
        notes.append(Incomplete.saying(f"this month counts only from start_date, {project.history.start}."))
        sections[0] = replace(sections[0], rows=[row | {"status": "incomplete"} for row in total])
    notes += not_included(reader, project, so_far & project.history, month.days)
    return Report(so_far & project.history, sections, notes)


def _of(rows: Sequence[Row], vendor: str) -> list[Row]:
    return [row for row in rows if row["vendor"] == vendor]


def _only(comparison: Comparison, vendor: str) -> Comparison:
    """Narrowed once, rather than for each measure."""
    days = [day for day in comparison.days if day.vendor == vendor]
    drivers, tax = _of(comparison.drivers, vendor), _of(comparison.awaited_tax, vendor)
    return replace(comparison, days=days, drivers=drivers, awaited_tax=tax)


def _estimated(before: Sequence[Row]) -> Row:
    amounts: Row = {}
    for measure in Counting:
        key = key_in(measure, "estimated_cost_usd")
        amounts[key_in(measure, "estimated_before_usd")] = sum_of_known(row[key] for row in before)
    return amounts


def _change(comparison: Comparison) -> Row:
    change: Row = {}
    for measure in Counting:
        figures = comparison.figures(measure=measure)
        # What a dead source did not deliver is no saving.
        is_known = figures["status"] != "incomplete"
        amounts = {column.key: figures[f"like_{column.key}"] for column in _CHANGE if column.measure}
        if figures["after_usd"] is None:
            amounts = dict.fromkeys(amounts)
        amounts |= {f"whole_{key}": figures[key] if is_known else None for key in ("change_usd", "change_share")}
        amounts["whole_before_usd"] = figures["before_usd"]
        change |= {key_in(measure, key): amount for key, amount in amounts.items()}
    return change | {key: figures[key] for key in ("days_compared", "before_status")}


def _comparison_notes(comparison: Comparison) -> list[str]:
    notes = []
    if gaps := [each.name for each in comparison.excluded if "missing" in each.reasons]:
        notes.append(f"Like for like leaves out, from both months, the days that are missing for {', '.join(gaps)}.")
    if awaited := sorted({item["vendor"] for item in comparison.awaited_tax if item["before_usd"]}):
        notes.append(f"Like for like leaves out tax from {', '.join(awaited)}, since this month's is yet to come.")
    notes += [each.note for each in comparison.excluded if each.note]
    if len(comparison.window) != len(comparison.baseline):
        notes.append(f"This sets {len(comparison.window)} days against {len(comparison.baseline)}.")
    return notes


def _cut(costs: Costs, window: Window) -> Costs:
    rows = [row for row in costs.rows if row["usage_date"] in window]
    return replace(costs, rows=rows, days=[day for day in costs.days if day.usage_date in window])


def _running(costs: Costs) -> list[Row]:
    rows = costs.regrouped(["usage_date"]).rows
    for measure in Counting:
        total = ZERO
        for row in rows:
            total += row[measure.column] or ZERO
            row[key_in(measure, _RUNNING.key)] = None if row[measure.column] is None else total
    return rows


def _unattributed(reader: Reader, window: Window, targets: Sequence[Row]) -> Row:
    [sums] = reader.query(
        "select sum(unattributed_gross_usd) as gross_part, sum(absolute_gross_usd) as gross, "
        "sum(unattributed_absolute_usd) as part, sum(absolute_cost_usd) as whole "
        f"from {reader.table('billing_marts.unattributed_cost_daily', window)} where {within('usage_date', window)}"
    )
    rows = [row for row in targets if UNATTRIBUTED in (row["app"], row["env"])]
    amounts = {
        key_in(measure, "unattributed_cost_usd"): sum((row[measure.column] for row in rows), ZERO) if targets else None
        for measure in Counting
    }
    return amounts | {
        "unattributed_share": sums["gross_part"] / sums["gross"] if sums["gross"] else None,
        "unattributed_absolute_usd": sums["part"],
        "absolute_cost_usd": sums["whole"],
        "unattributed_absolute_share": sums["part"] / sums["whole"] if sums["whole"] else None,
    }
