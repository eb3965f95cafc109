"""The month so far, beside the same days of the month before."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from billing_assets.analysis.change.comparable import Exclusion, awaited_tax, days_lost, exclusions
from billing_assets.config.attribution import UNATTRIBUTED
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.reports.costs import Costs, cost_by, with_costs
from billing_assets.reports.explain import default_baseline, default_window
from billing_assets.reports.measures import key_in, leading
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_ITEM = ("source", "vendor", "charge_category")
_CHANGE = (
    Column(
        "before_usd",
        "Last month, same days",
        "money",
        blank="unknown",
        in_table=False,
        description="Last month, on the days that each source finished in both months.",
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
    Column("change_usd", "Change", "change", blank="unknown", measure=Counting.BILLED),
    Column("change_share", "Change, as a share", "share", in_table=False, nullable=True, measure=Counting.BILLED),
    Column("days_compared", "Days compared", "number", description="The fewest for any source."),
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
)
TOTAL_COLUMNS = with_costs(after=(*_CHANGE, *_UNATTRIBUTED))
VENDOR_COLUMNS = with_costs(Column("vendor", "Vendor"), after=_CHANGE)
_RUNNING = Column("mtd_cost_usd", "Month to date", "money", blank="unknown", measure=Counting.BILLED)
_DAYS = with_costs(Column("usage_date", "Day"), after=[_RUNNING])
_SIDES = ("before_usd", "after_usd")


def build(reader: Reader, project: Project, window: Window, measure: Counting | None = None) -> Report:
    """For the month of the window's last day."""
    so_far = default_window(window.last)
    baseline = default_baseline(so_far)
    last_month = Window.month_of(baseline.start)
    both = Window(last_month.start, so_far.end) & project.history
    daily = cost_by(reader, project, both, ["usage_date", *_ITEM], measure=measure)
    month = _cut(daily, so_far)
    days = [*_cut(daily, baseline).days, *month.days]
    excluded = exclusions(days, project.history, baseline, so_far)
    sums = _paired_sums(daily.rows, excluded, baseline, so_far)
    is_awaited = awaited_tax(sums, so_far, project.today)
    items = [item for item in sums if not is_awaited(item)]
    lost = days_lost(excluded)
    compared = {(day.source, day.vendor): len(so_far) - lost.get((day.source, day.vendor), 0) for day in days}
    awaiting = {(day.source, day.vendor) for day in days if day.awaits_bill}
    by_vendor = month.regrouped(["vendor"]).rows
    unknown = {row["vendor"] for row in by_vendor if row["cost_usd"] is None}

    def change(vendor: str | None = None) -> Row:
        feeds = [feed for feed in compared if vendor in (None, feed[1]) and feed[1] not in unknown]
        # One bill that is awaited says nothing of how far the rest was compared.
        counts = [compared[feed] for feed in [feed for feed in feeds if feed not in awaiting] or feeds]
        return _change([item for item in items if vendor in (None, item["vendor"])], counts)

    targets = cost_by(reader, project, so_far & project.history, ["app", "env"], measure=measure)
    total = [row | change() | _unattributed(reader, so_far, targets.rows) for row in month.regrouped([]).rows]
    vendors = [row | change(row["vendor"]) for row in by_vendor]
    sections = [
        Section("total", "Month to date", TOTAL_COLUMNS, total, measure=measure),
        Section("vendors", "By vendor", VENDOR_COLUMNS, vendors, measure=measure),
        targets.section("apps", "By app", Column("app", "App")),
        targets.section("envs", "By environment", Column("env", "Env")),
        Section("days", "This month", _DAYS, _running(month), measure=measure),
        Section("last_month", "Last month", _DAYS, _running(_cut(daily, last_month)), measure=measure),
    ]
    notes = month.notes
    if so_far.start < project.history.start:
        notes.append(f"Incomplete: this month counts only from start_date, {project.history.start}.")
        sections[0] = replace(sections[0], rows=[row | {"status": "incomplete"} for row in total])
    if gaps := [each.name for each in excluded if "missing" in each.reasons]:
        notes.append(f"The change leaves out, from both months, the days that are missing for {', '.join(gaps)}.")
    if awaited := sorted(
        {item["vendor"] for item in sums if is_awaited(item) and item[key_in(leading(measure), "before_usd")]}
    ):
        notes.append(f"The change leaves out tax from {', '.join(awaited)}, since this month's is yet to come.")
    notes += [each.note for each in excluded if each.note]
    if len(so_far) > len(baseline) and not lost:
        notes.append(f"This month has had {len(so_far)} days, and last month had {len(baseline)}.")
    notes += not_included(reader, project, so_far & project.history, month.days)
    return Report(so_far & project.history, sections, notes)


def _paired_sums(rows: Sequence[Row], excluded: Sequence[Exclusion], baseline: Window, window: Window) -> list[Row]:
    """Both periods' cost for each source, vendor and kind of charge, without what is excluded."""
    dropped: dict[date, list[Exclusion]] = defaultdict(list)
    for each in excluded:
        for day in (*each.before, *each.after):
            dropped[day].append(each)
    items: dict[tuple[str, ...], Row] = {}
    nothing = {key_in(measure, side): ZERO for measure in Counting for side in _SIDES} | {"after_seen": False}
    for row in rows:
        day = row["usage_date"]
        item = items.setdefault(tuple(row[key] for key in _ITEM), row | nothing)
        item["after_seen"] |= day in window and any(row[measure.column] for measure in Counting)
        if (day in window or day in baseline) and not any(each.covers(row) for each in dropped[day]):
            for measure in Counting:
                item[key_in(measure, "after_usd" if day in window else "before_usd")] += row[measure.column]
    return list(items.values())


def _change(items: Sequence[Row], days_compared: Sequence[int]) -> Row:
    change: Row = {}
    for measure in Counting:
        before, after = (sum((item[key_in(measure, side)] for item in items), ZERO) for side in _SIDES)
        amounts = {
            "before_usd": before,
            "after_usd": after,
            "change_usd": after - before,
            "change_share": (after - before) / before if before > 0 else None,
        }
        change |= {key_in(measure, key): amount if any(days_compared) else None for key, amount in amounts.items()}
    return change | {"days_compared": min(days_compared, default=0)}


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
        "unattributed_absolute_share": sums["part"] / sums["whole"] if sums["whole"] else None,
    }
