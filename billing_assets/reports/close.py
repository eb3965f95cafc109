"""`billing report close`: a closed month's frozen statement, and what has changed since."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from billing_assets.analysis.close.causes import Cause
from billing_assets.analysis.close.journal import Entry, Statement, TieOut, compare, read_entries, read_statement
from billing_assets.analysis.close.lines import STATED, Line, grouped, total
from billing_assets.analysis.close.listing import Listed, list_changes
from billing_assets.analysis.completeness.days import cost_days
from billing_assets.analysis.completeness.gaps import describe_gaps, describe_untested
from billing_assets.analysis.invoices import InvoiceStatus, Match, days_of, typed_invoices
from billing_assets.core.cost_model import TAXONOMY, dimension
from billing_assets.core.days import Window
from billing_assets.core.money import HALF_A_CENT, ZERO, dollars
from billing_assets.core.notes import NotIncluded
from billing_assets.core.text import first_few
from billing_assets.project import Project
from billing_assets.reports.not_included import unreported
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.marks import untested_in_view

_MOST_NAMED = 5
_MIXED_NOTE = (
    "Mixed changes came from the rules and another cause in one run. Their sum is the other cause's, "
    "but how much of each row is cannot be known."
)

AMOUNT_COLUMNS = (
    Column("cost_usd", "Total", "money", description="On the month's invoices: billed and estimated, net of credits."),
    Column("estimated_cost_usd", "Of which estimated", "money"),
    Column("billed_usd", "Billed", "money", description="The total less its estimates."),
    Column("credits_usd", "Credits", "money", description="All credits and discounts in the total. Negative."),
    Column("tax_usd", "Tax", "money"),
    Column("amortized_cost_usd", "Amortized", "money"),
    Column("promotional_credit_usd", "Promotional credits", "money"),
    Column("underlying_cost_usd", "Underlying", "money"),
    Column("estimated_underlying_usd", "Underlying, of which estimated", "money"),
    Column("usage_cost_usd", "By day of usage", "money", description="The cost of the month's days, on any invoice."),
)
_SUMMED_UP = ("cost_usd", "billed_usd", "estimated_cost_usd", "credits_usd", "tax_usd", "amortized_cost_usd")
_VENDOR = Column("vendor", "Vendor")
BRIDGE_COLUMNS = (
    replace(_VENDOR, blank="all others"),
    Column("usage_cost_usd", "The month's days", "money"),
    Column("invoiced_elsewhere_usd", "On other invoices", "change"),
    Column("other_months_usd", "Other months' days", "change"),
    Column("cost_usd", "Statement", "money"),
)
INVOICE_COLUMNS = (
    _VENDOR,
    Column("invoice_usd", "Invoice", "money"),
    Column("cost_usd", "Statement", "money", blank="unknown"),
    Column("gap_usd", "Gap", "change", blank="unknown"),
    Column("status", "Status", type=InvoiceStatus),
)
CLOSE_COLUMNS = (
    Column("closed_at", "Closed (UTC)", "time"),
    Column("cost_usd", "Total", "money"),
    Column("overridden", "Overridden", nullable=True),
)


def build(reader: Reader, project: Project, window: Window, month: str | None = None) -> Report:
    """With no month, the latest closed one that had begun by the window's end."""
    closed = read_entries(reader)
    month = month or max((each for each in closed if each <= f"{window.last:%Y-%m}"), default=None)
    if month is None or month not in closed:
        return _not_closed(project, month, window, list(closed))
    statement = read_statement(reader, closed[month])
    recorded = [(entry.recorded_at, change) for entry, change in statement.changes]
    untested = untested_in_view(reader, Window(project.history.start, statement.entries[-1].basis.until))
    unrecorded = [] if untested else compare(reader, project, statement)[1]
    changes = list_changes(month, [*recorded, *((None, change) for change in unrecorded)])
    tie_out = statement.tie_out
    sections = _sections(month, tie_out.dimensions, statement.lines, tie_out.invoices, changes, closed[month])
    # The figures of today lack what a source has lost since the close.
    lacking = [day for day in cost_days(reader, project, days_of(month)) if day.status == "missing"]
    notes = [*(describe_untested(untested) or describe_gaps(lacking)), *_notes(project, statement)]
    notes += [_MIXED_NOTE] if any(each.cause == "mixed" for each in changes) else []
    return Report(days_of(month), sections, notes, counts="billed and amortized cost")


def columns_by_table() -> dict[str, Sequence[Column]]:
    """Without the user's own dimensions, which stand beside `app`."""
    return {section.key: section.columns for section in _sections("", TAXONOMY, [], [], [], [])}


def _sections(
    month: str,
    dimensions: Sequence[str],
    lines: Sequence[Line],
    invoices: Sequence[Match],
    changes: Sequence[Listed],
    entries: Sequence[Entry],
) -> list[Section]:
    matches, closes = [{**vars(each), "gap_usd": each.gap_usd} for each in invoices], _close_rows(entries)
    return [
        _statement(month, dimensions, lines),
        Section("by_vendor", "By vendor", (_VENDOR, *_amounts(_SUMMED_UP)), _vendor_rows(month, lines)),
        _bridge(month, lines),
        Section("invoices", "Invoices at the close", INVOICE_COLUMNS, matches, "None was in the settings."),
        _changes(dimensions, changes),
        _totals(month, lines, changes),
        Section("closes", "Each close of the month", CLOSE_COLUMNS, closes, in_table=len(closes) > 1),
    ]


def _not_closed(project: Project, month: str | None, window: Window, closed: Sequence[str]) -> Report:
    """It has every table, with no rows."""
    dimensions = (*TAXONOMY, *project.settings.own_dimensions)
    sections = [
        replace(section, rows=[], empty="None.", in_table=section.key == "statement")
        for section in _sections(month or "a month", dimensions, [], [], [], [])
    ]
    notes = [f"{month} is not closed." if month else f"No month up to {window.last:%Y-%m} is closed."]
    notes[0] += f" To close one, run: billing close {month or 'YYYY-MM'}"
    notes += [f"Closed: {', '.join(closed)}."] if closed else []
    return Report(days_of(month) if month else window, sections, notes)


def _amounts(shown: Sequence[str]) -> list[Column]:
    return [replace(column, in_table=column.key in shown) for column in AMOUNT_COLUMNS]


def _targets(dimensions: Sequence[str], *, in_table: bool = True) -> list[Column]:
    return [Column(name, dimension(name).label, in_table=in_table) for name in dimensions]


def _statement(month: str, dimensions: Sequence[str], lines: Sequence[Line]) -> Section:
    groups = grouped(lines, lambda line: (line.key.vendor, line.key.targets))
    rows = [
        {"month": month, "vendor": vendor, **dict(targets), **amounts}
        for (vendor, targets), found in sorted(groups.items())
        if any((amounts := total(found, month)).values())
    ]
    amounts_shown = _amounts(("cost_usd", "estimated_cost_usd", "amortized_cost_usd"))
    columns = (Column("month", "Month", in_table=False), _VENDOR, *_targets(dimensions), *amounts_shown)
    return Section("statement", f"Statement of {month}", columns, rows, "The month had no cost.")


def _vendor_rows(month: str, lines: Sequence[Line]) -> list[Row]:
    groups = sorted(grouped(lines, lambda line: line.key.vendor).items())
    return [{"vendor": vendor, **total(found, month)} for vendor, found in groups]


def _bridge(month: str, lines: Sequence[Line]) -> Section:
    """Vendors whose invoice holds just the month's days share the last row."""
    rows = []
    crossing = (line for line in lines if line.key.usage_month != line.key.invoice_month)
    differing = {line.key.vendor for line in crossing if line.amounts["cost_usd"]}
    groups = grouped(lines, lambda line: line.key.vendor if line.key.vendor in differing else None)
    for vendor in sorted(groups, key=lambda vendor: (vendor is None, vendor)):
        found = groups[vendor]
        elsewhere = total((line for line in found if line.key.invoice_month != month), month)["usage_cost_usd"]
        others = total((line for line in found if line.key.usage_month != month), month)["cost_usd"]
        steps = {"invoiced_elsewhere_usd": -elsewhere, "other_months_usd": others}
        rows.append({"vendor": vendor, **total(found, month), **steps})
    return Section("bridge", "From days of usage to the invoice month", BRIDGE_COLUMNS, rows, in_table=bool(differing))


def _changes(dimensions: Sequence[str], changes: Sequence[Listed]) -> Section:
    rows = [
        {
            "seen_at": each.seen_at,
            "cause": each.cause,
            "vendor": each.vendor,
            **dict(each.targets),
            **each.amounts,
            "service": each.service or None,
            "detail": each.detail or None,
            "what_changed": "; ".join(filter(None, [each.service, each.detail])),
            "attributed_to": " / ".join(value for _, value in each.targets),
        }
        for each in changes
    ]
    shown = ["cost_usd"]
    shown += [name for name in ("amortized_cost_usd", "usage_cost_usd") if _differs(changes, name)]
    parts = ("estimated_cost_usd", "credits_usd", "tax_usd")
    shown += [name for name in parts if any(abs(each.amounts[name]) >= HALF_A_CENT for each in changes)]
    columns = (
        Column("seen_at", "Seen (UTC)", "time", blank="not yet checked", in_table=len(shown) < 3),
        Column("cause", "Cause", type=Cause),
        _VENDOR,
        Column("service", "Service", in_table=False, nullable=True),
        Column("detail", "Detail", in_table=False, nullable=True),
        Column("what_changed", "What"),
        *_targets(dimensions, in_table=False),
        Column("attributed_to", "Attributed to"),
        *(replace(column, kind="change") for column in _amounts(shown)),
    )
    return Section("changes", "Changes since the close", columns, rows, "None.")


def _differs(changes: Sequence[Listed], name: str) -> bool:
    return any(abs(each.amounts[name] - each.amounts["cost_usd"]) >= HALF_A_CENT for each in changes)


def _totals(month: str, lines: Sequence[Line], changes: Sequence[Listed]) -> Section:
    frozen = total(lines, month)
    changed = {name: sum((each.amounts[name] for each in changes), ZERO) for name in STATED}
    current = {name: frozen[name] + changed[name] for name in STATED}
    rows = [{"as_of": name, **row} for name, row in {"close": frozen, "changes": changed, "now": current}.items()]
    return Section("totals", "Totals", (Column("as_of", ""), *_amounts((*_SUMMED_UP, "usage_cost_usd"))), rows)


def _close_rows(entries: Sequence[Entry]) -> list[Row]:
    return [
        {"closed_at": each.recorded_at, "cost_usd": found.cost_usd, "overridden": " ".join(found.problems) or None}
        for each in entries
        if (found := each.tie_out)
    ]


def _notes(project: Project, statement: Statement) -> Iterator[str]:
    month, tie_out = statement.month, statement.tie_out
    yield (
        f"Closed on {statement.closed_at:%Y-%m-%d at %H:%M} UTC. A charge counts in the month that its vendor "
        "invoices it, or else in the month of its usage."
    )
    yield from tie_out_notes(tie_out)
    spread = total(statement.lines, month)["estimated_underlying_usd"]
    if abs(spread - tie_out.estimated_usd) >= 1:
        yield f"With prepayments spread over their days, {dollars(spread)} of the month's cost is our estimate."
    tied = {(each.vendor, month): each.invoice_usd for each in tie_out.invoices}
    if typed_invoices(project.settings, days_of(month)) != tied:
        yield f"The month's invoices in the settings have changed. To tie it out again, run: billing close {month}"
    if newer := [name for name in project.settings.own_dimensions if name not in tie_out.dimensions]:
        yield f"The statement is older than {', '.join(newer)}. To break it down by that, close it again with --force."
    yield from map(NotIncluded.saying, unreported(project, {line.key.source for line in statement.lines}))


def tie_out_notes(tie_out: TieOut) -> Iterator[str]:
    """What the total is, and is not, known to be."""
    if tie_out.estimated_usd:
        yield f"{dollars(tie_out.estimated_usd)} of the total is our estimate, not a bill."
    if tie_out.invoices:
        matched = sum(each.status == "matched" for each in tie_out.invoices)
        yield f"Invoices matched: {matched} of {len(tie_out.invoices)}, within {tie_out.tolerance}."
    if tie_out.uncompared:
        yield f"Compared with nothing: {_by_vendor(tie_out.uncompared)}. Type their totals under [[invoices]]."
    yield from (f"Overridden with --force: {problem}" for problem in tie_out.problems)


def _by_vendor(costs: Mapping[str, Decimal]) -> str:
    vendors = sorted(costs, key=lambda vendor: -abs(costs[vendor]))
    return f"{dollars(sum(costs.values(), ZERO))}, from {first_few(vendors, _MOST_NAMED)}"
