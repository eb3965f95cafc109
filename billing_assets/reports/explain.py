"""`billing explain`: why cost changed between two periods."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from billing_assets.analysis.change.comparable import Exclusion, days_lost
from billing_assets.analysis.change.drivers import AMOUNTS, add_up
from billing_assets.analysis.change.measures import BESIDE, changes_beside, describe_difference, differing
from billing_assets.analysis.completeness.days import SourceDay, cost_days, feed_name, list_days
from billing_assets.core.cost_model import SET_BY_RULES, Counting
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO
from billing_assets.core.notes import Caution
from billing_assets.project import Project
from billing_assets.reports import comparison, waterfall
from billing_assets.reports.apportioned import apportioned_notes
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Arranged, Column, Report, Section
from billing_assets.reports.values import stored_filters
from billing_assets.warehouse.interface import Reader, Row

FILTERS = ("vendor", *SET_BY_RULES, "resource_id")

_DAYS_TO_JUDGE, _YOUNG_DAYS = 3, 7
_SKU = Column("sku", "SKU", nullable=True)
_PROJECT = Column("project", "Project", in_table=False, nullable=True)
_ITEM = (
    Column("vendor", "Vendor", nullable=True),
    Column("service", "Service", nullable=True),
    _SKU,
    _PROJECT,
    Column("env", "Env", nullable=True),
    Column("app", "App", nullable=True),
    Column("charge_category", "Charge", in_table=False, nullable=True),
)
_KIND = Column(
    "kind", "Kind", is_spare=True, description="changed, new, vanished, or rest for the row that sums the smaller ones."
)
_MODEL = Column("model", "Model", in_table=False, nullable=True, description="For tokens, the model.")
_CHANGE = (
    Column("before_usd", "Before", "money", is_spare=True),
    Column("after_usd", "After", "money"),
    Column("change_usd", "Change", "change"),
)
_CAUSES = (
    Column("volume_usd", "Volume", "change", description="The change in quantity, at the old price."),
    Column("price_usd", "Price", "change"),
    Column("other_usd", "Other", "change", description="Credits, and charges without a quantity."),
    Column("is_estimated", "Estimated", in_table=False, type=bool),
    Column("basis", "Basis"),
)
DRIVER_COLUMNS = (
    *_ITEM,
    Column("resource_id", "Mostly", in_table=False, nullable=True, description="The resource that changed most."),
    _KIND,
    Column("usage_unit", "Unit", in_table=False, nullable=True),
    Column("before_quantity", "Quantity before", "number", in_table=False, type=Decimal, nullable=True),
    Column("after_quantity", "Quantity after", "number", in_table=False, type=Decimal, nullable=True),
    *_CHANGE,
    *_CAUSES,
    _MODEL,
)
_BESIDE = {
    each: Column(f"{each}_change_usd", f"{each.capitalize()} change", "change", in_table=False) for each in BESIDE
}
TOTAL_COLUMNS = (
    *_CHANGE,
    *_CAUSES,
    *_BESIDE.values(),
    Column("measure", "Measure", in_table=False, description="What the other amounts, here and in every row, count."),
)
LEFT_OUT_COLUMNS = (
    Column("source", "Source"),
    Column("reason", "Why"),
    Column("before_days", "Days before", is_spare=True),
    Column("after_days", "Days after"),
    Column("before_usd", "Seen before", "money", blank="unknown"),
    Column("after_usd", "Seen after", "money", blank="unknown"),
)


def default_period(reader: Reader, project: Project) -> Window:
    """The month so far, or last month while this one is too young to judge.

    That is until its first three days have arrived from every source that delivers, and for a week at most.
    """
    so_far = Window.month_through(project.today)
    if so_far.start <= project.history.start or len(so_far) > _YOUNG_DAYS:
        return so_far
    first_days = Window(so_far.start, so_far.start + _DAYS_TO_JUDGE * DAY)
    is_young = project.today in first_days or any(day.is_arriving for day in cost_days(reader, project, first_days))
    return Window.month_before(so_far.start) if is_young else so_far


def default_baseline(window: Window) -> Window:
    """For a month, the month before; for the start of one, the same days of it. Otherwise, as many days just before."""
    if window.start.day == 1 and window.last in Window.month_of(window.start):
        month = Window.month_before(window.start)
        return month if window.end.day == 1 else month & Window(month.start, month.start + len(window) * DAY)
    return Window.ending(window.start - DAY, len(window))


def build(
    reader: Reader,
    project: Project,
    window: Window,
    baseline: Window,
    filters: Mapping[str, str] | None = None,
    *,
    most: int = 20,
    measure: str | None = None,
    with_resources: bool = True,
) -> Report:
    """`measure` is one of `Counting`. A filter narrows the cost to one value of a dimension or label.

    `whole` and the headline give the plain answer, and `steps` lead to it. The other sections are like for like.
    Without resources, none is named as new or vanished, and a large bill is read much quicker.
    """
    filters = stored_filters(reader, project, window, filters or {})
    counted = Counting(measure or Counting.UNDERLYING)
    most_appeared = most + 1 if with_resources else 0
    found = comparison.compare(reader, project, window, baseline, filters, counted, most_appeared=most_appeared)
    days, excluded, drivers, appeared = found.days, found.excluded, found.drivers, found.appeared
    vendors = {row["vendor"] for row in drivers}
    excluded = [each for each in excluded if each.extent == "feed" or each.where["vendor"] in vendors]
    not_compared = [
        *(_excluded_row(each, drivers, days) for each in excluded),
        *_awaited_tax_rows(found.awaited_tax, window, baseline),
    ]

    can_compare = found.can_compare
    totals = _with_basis(
        [add_up(drivers) | changes_beside(drivers) | {"measure": counted.value}] if can_compare else []
    )
    unchanged = "Nothing changed in the part that can be compared." if not_compared else "Nothing changed."
    nothing = unchanged if can_compare else "No source has finished the same days of both periods."
    if filters and not drivers and not found.awaited_tax:
        nothing = "No cost matches in either period."
    periods = " against ".join(map(comparison.period_name, (window, baseline)))
    subject = ", ".join([periods, *(f"{name} {value}" for name, value in filters.items())])
    others = differing(drivers)
    if others or measure:
        subject += f", in {counted} cost"
    shown = [_BESIDE[each] for each in others]
    total_columns = [replace(column, in_table=True) if column in shown else column for column in TOTAL_COLUMNS]
    top = _with_basis(_top(drivers, most))
    title = f"What changed like for like, {subject}"
    sections = [
        Arranged("drivers", title, _driver_columns(top), top, nothing, fields=DRIVER_COLUMNS),
        Section("totals", "In all, like for like", total_columns, totals, nothing),
        Section(
            "new_and_vanished",
            "New and vanished" + (f", the largest {most}" if len(appeared) > most else ""),
            (replace(_KIND, is_spare=False), *_ITEM, Column("resource_id", "Resource"), *_CHANGE),
            appeared[:most],
            "None.",
        ),
        Section("left_out", "Not compared", LEFT_OUT_COLUMNS, not_compared, "Nothing."),
        Section("whole", "Both periods, whole", comparison.COLUMNS, [found.figures()], in_table=False),
        waterfall.section(found),
    ]
    notes = ["Volume is the change in quantity at the old price. Other is credits, and charges without a quantity."]
    notes += [*describe_difference([*drivers, *found.awaited_tax]), *found.gap_notes()]
    if any(row["app"] is None for row in drivers):
        notes.append(Caution("Some days have no events to split cost by, so a charge may be shown with no app."))
    if days_lost(excluded):
        notes.append("Like for like leaves out of both periods any day that a source has not finished in one.")
    notes += [each.note for each in excluded if each.note]
    if len(window) != len(baseline):
        notes.append(f"The periods differ in length: {len(window)} days against {len(baseline)}.")
    notes += [note for period in (baseline, window) for note in apportioned_notes(project, period, days)]
    outside = [note for period in (baseline, window) for note in not_included(reader, project, period, days, filters)]
    return Report(window, sections, [*notes, *dict.fromkeys(outside)], found.headline())


def _top(drivers: Sequence[Row], most: int) -> list[Row]:
    """The largest changes, then one row for all the rest, so that the table still sums to the whole."""
    shown: list[Row] = []
    rest: list[Row] = []
    for row in drivers:
        if len(shown) < most and (row["change_usd"] or row["volume_usd"] or row["price_usd"]):
            shown.append(row)
        elif any(row[name] for name in AMOUNTS):
            rest.append(row)
    if not shown or not rest:
        return shown
    blank = dict.fromkeys(column.key for column in DRIVER_COLUMNS)
    return [*shown, blank | add_up(rest) | {"service": f"{len(rest):,} more", "kind": "rest"}]


def _driver_columns(rows: Sequence[Row]) -> Sequence[Column]:
    """For people. The model and the project are shown only where they tell rows apart."""
    names = {tuple(row[key] for key in ("vendor", "service", "sku", "model", "env", "app")) for row in rows}
    project = replace(_PROJECT, in_table=len(names) < len(rows), is_spare=True)
    columns = [project if column is _PROJECT else column for column in DRIVER_COLUMNS if column is not _MODEL]
    columns.insert(columns.index(_SKU) + 1, replace(_MODEL, in_table=any(row["model"] for row in rows)))
    return columns


def _with_basis(rows: Sequence[Row]) -> list[Row]:
    return [row | {"basis": "has estimates" if row["is_estimated"] else "billed"} for row in rows]


def _excluded_row(excluded: Exclusion, items: Sequence[Row], days: Sequence[SourceDay]) -> Row:
    """The row for an exclusion. With no cost seen, it is $0 if the source delivered any of its days, else unknown."""
    own = list(filter(excluded.covers, items))
    feed = excluded.where.get("source"), excluded.where["vendor"]
    delivered = {day.usage_date for day in days if (day.source, day.vendor) == feed and day.is_delivered}
    row: Row = {"source": excluded.name, "reason": ", ".join(excluded.reasons)}
    for side, dropped in (("before", excluded.before), ("after", excluded.after)):
        seen = sum((item[f"{side}_excluded_{excluded.extent}"] for item in own), ZERO)
        row[f"{side}_days"] = list_days(dropped)
        row[f"{side}_usd"] = seen if seen or not dropped or delivered.intersection(dropped) else None
    return row


def _awaited_tax_rows(tax: Sequence[Row], window: Window, baseline: Window) -> list[Row]:
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for item in tax:
        sums[feed_name(item["source"], item["vendor"])] += item["before_usd"] + item.get("before_excluded_feed", ZERO)
    row = {"reason": "tax not yet invoiced", "before_days": str(baseline), "after_days": str(window), "after_usd": None}
    return [row | {"source": name, "before_usd": before} for name, before in sorted(sums.items()) if before]
