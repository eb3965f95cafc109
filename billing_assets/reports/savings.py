"""`billing report savings`: what could be saved, largest first, and what has been."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any

from billing_assets.analysis.completeness.days import SourceDay, cost_days
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.analysis.query_costs.usage import has_query_source
from billing_assets.analysis.savings.falls import WEEKS_BEFORE
from billing_assets.analysis.savings.kinds import KINDS
from billing_assets.analysis.savings.moved import neighbours_in
from billing_assets.analysis.savings.queries import describe_unknown
from billing_assets.analysis.savings.review import STALE_AFTER, Open, Realised, Withheld, review
from billing_assets.analysis.savings.saving import WEEK, Candidate
from billing_assets.analysis.savings.sources import Sources
from billing_assets.connector.gaps import read_closings
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.core.text import first_few
from billing_assets.project import Project
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.remembering import RememberingReader, row_cache

DEFAULT_DAYS = 180

_RECENT_DAYS = WEEKS_BEFORE * WEEK
_MOST_NAMED = 3
_KIND = Column("kind", "Kind", in_table=False)
_VENDOR = Column("vendor", "Vendor", in_table=False)
SAVING_COLUMNS = (
    Column("rank", "#", "number"),
    _KIND,
    _VENDOR,
    Column("subject", "What", in_table=False),
    Column("action", "How", in_table=False),
    Column("saving_usd", "Est. saving a month", "money", description="An estimate. These can be added up."),
    Column("alone_usd", "By itself", "money", in_table=False, description="If no larger saving on its cost is made."),
    Column("overlaps", "Overlaps", in_table=False, nullable=True),
    Column("as_of_date", "As of", in_table=False, type=date, description="The last settled day that it rests on."),
    *(Column(key, key.title(), in_table=False) for key in ("evidence", "assumption", "change")),
    Column("advice", "Advice", description="The other texts as one."),
    Column("query_id", "Query", in_table=False, nullable=True, description="As in the queries report."),
)
REALISED_COLUMNS = (
    _KIND,
    _VENDOR,
    Column("subject", "What"),
    Column("action", "The advice was", in_table=False),
    Column("fell_on", "Fell on", type=date),
    Column("monthly_usd", "A month", "money", description="What is left of the fall, less what rose elsewhere."),
    Column("saved_usd", "Saved since", "money", description="Against the weeks before, on settled days only."),
    Column("outcome", "Now"),
    Column("status", "Status", in_table=False, description="`holding` or `came_back`."),
    Column("came_back_on", "Came back on", in_table=False, type=date, nullable=True),
    Column("counted_through", "Counted through", in_table=False, type=date),
)


@dataclass(frozen=True)
class Totals:
    monthly_usd: Decimal
    """Still to be had. All of it is an estimate."""
    saved_usd: Decimal
    estimated_saved_usd: Decimal

    @classmethod
    def of(cls, standing: Sequence[Mapping[str, Any]], past: Sequence[Mapping[str, Any]]) -> "Totals":
        return cls(
            sum((row["saving_usd"] for row in standing), ZERO),
            sum((row["saved_usd"] for row in past), ZERO),
            sum((row["saved_usd"] for row in past if row["kind"] == "bigquery_query"), ZERO),
        )


def build(reader: Reader, project: Project, window: Window) -> Report:
    """The advice is that of the window's last day. Its first only says how far back falls are listed."""
    least = project.settings.savings.min_monthly_usd
    read = Window.ending(window.last, max(len(window), DEFAULT_DAYS) + _RECENT_DAYS) & project.history
    days = cost_days(reader, project, read) if read else []
    once = RememberingReader(reader, row_cache())  # Several kinds read the commitments.
    candidates = [(kind, each) for kind, find in KINDS.items() if read for each in find(once, project, read)]
    neighbours, rates = neighbours_in(reader, read), cache(project.settings.units_per_usd)
    sources = Sources(days, read_closings(reader, project.sources))
    standing, realised, withheld = review(candidates, sources, read.last, least, neighbours, rates)
    rows = [_open_row(rank, each) for rank, each in enumerate(standing, 1)]
    realised = [each for each in realised if each.fall.began_on in window]
    past = [_realised_row(each) for each in realised if not each.has_only_moved]
    sections = [
        Section("savings", "Savings to be had", SAVING_COLUMNS, rows, f"Nothing found worth {dollars(least)} a month."),
        Section("realised", f"Saved since {window.start}", REALISED_COLUMNS, past, "None yet."),
    ]
    notes = [*_totals(rows, past), *_moved(realised), *_withheld(withheld)]
    notes += [*_unseen(project, read, candidates), *_limits(read, days)]
    return Report(window, sections, notes, counts="underlying cost")


def total_section(report: Report) -> Section:
    """The sums of a report's two lists, for a reader who sees only part of them."""
    columns = (
        Column("monthly_usd", "To be had a month", "money", description="All of it is an estimate."),
        Column("saved_usd", "Saved", "money"),
        Column("estimated_saved_usd", "Of which estimated", "money"),
    )
    standing, past = report.sections[:2]
    return Section("total", "In all", columns, [vars(Totals.of(standing.rows, past.rows))])


def _open_row(rank: int, each: Open) -> Row:
    saving = each.saving
    row = {
        "rank": rank,
        "kind": each.kind,
        "vendor": each.candidate.vendor,
        "subject": each.candidate.subject,
        "action": saving.action,
        "saving_usd": round(each.counted_usd, 2),
        "alone_usd": round(saving.monthly_usd, 2),
        "overlaps": ", ".join(each.overlaps) or None,
        "as_of_date": each.days[-1],
        "evidence": saving.evidence,
        "assumption": saving.assumption,
        "change": saving.change,
        "query_id": next(filter(None, (dict(part).get("query_id") for part in each.candidate.costs)), None),
    }
    return row | {"advice": _in_full(row)}


def _realised_row(each: Realised) -> Row:
    back, through = each.fall.came_back_on, each.fall.lasted[-1]
    return {
        "kind": each.kind,
        "vendor": each.candidate.vendor,
        "subject": each.candidate.subject,
        "action": each.advice.action,
        "fell_on": each.fall.began_on,
        "monthly_usd": round(each.monthly_usd, 2),
        "saved_usd": round(each.saved_usd, 2),
        "outcome": f"came back on {back}" if back else f"holding on {through}",
        "status": "came_back" if back else "holding",
        "came_back_on": back,
        "counted_through": through,
    }


def _in_full(row: Row) -> str:
    lines = [
        f"{row['subject']}: {row['action']}",
        f"Evidence: {row['evidence']}",
        f"Assumption: {row['assumption']}",
        f"Change: {row['change']}",
    ]
    if row["overlaps"]:
        lines.append(f"By itself it would save {dollars(row['alone_usd'])}, but it shares cost with {row['overlaps']}.")
    return "\n".join(lines)


def _totals(rows: Sequence[Row], past: Sequence[Row]) -> Iterator[str]:
    totals = Totals.of(rows, past)
    if rows:
        monthly = dollars(totals.monthly_usd)
        yield f"In all about {monthly} a month. These are estimates, and no cost counts in two of them."
    if past:
        saved = dollars(totals.saved_usd)
        yield f"{saved} has been saved, against the weeks before each fall. A bill cannot say why a cost fell."
    if priced := totals.estimated_saved_usd:
        yield f"{dollars(priced)} of that is an estimate: BigQuery's queries are priced at list price."
    if rows or past:
        yield "Amounts are underlying cost: while promotional credits pay, a saving makes them last longer."


def _moved(realised: Sequence[Realised]) -> Iterator[str]:
    falls = [(f"{each.candidate.subject} on {each.fall.began_on}", each) for each in realised if each.has_only_moved]
    if moved := [name for name, each in falls if not each.gaps]:
        named = first_few(moved, _MOST_NAMED, "; ")
        yield f"Not counted as saved, since similar cost rose as it fell: {named}."
    if unseen := [f"{name} ({', and '.join(each.gaps)})" for name, each in falls if each.gaps]:
        yield f"Not counted as saved, since the work may have moved unseen: {first_few(unseen, _MOST_NAMED, '; ')}."


def _withheld(withheld: Sequence[Withheld]) -> Iterator[str]:
    if withheld:
        named = first_few([f"{each.candidate.subject} from {each.since}" for each in withheld], _MOST_NAMED, "; ")
        yield f"Advice waits for up to four weeks of finished days where one of a cost's sources has ended: {named}."


def _unseen(project: Project, read: Window, candidates: Sequence[tuple[str, Candidate]]) -> Iterator[str]:
    """What could not be looked at, so that "nothing found" is not taken for "nothing there"."""
    last = max((each.days[-1] for kind, each in candidates if kind == "bigquery_query" and each.days), default=date.min)
    if has_query_source(project) and read.last - last > STALE_AFTER:
        yield f"No query was looked at: BigQuery's jobs have no finished day with cost in the last {STALE_AFTER.days}."
    yield from describe_unknown(project, Window.ending(read.last, _RECENT_DAYS), candidates)
    kinds = {kind for kind, _ in candidates}
    if "steady_usage" in kinds and "weekends" not in kinds:
        yield "All machines count as production: none has an env that is in non_production under [savings]."


def _limits(read: Window, days: Sequence[SourceDay]) -> Iterator[str]:
    recent = Window.ending(read.last, _RECENT_DAYS)
    if gaps := describe_gaps(day for day in days if day.usage_date in recent):
        yield from gaps
        yield "Days that are missing or unfinished give no advice, and count as no saving."
    if len(read) < _RECENT_DAYS + WEEK:
        yield "There is little history yet. Most advice needs two weeks of finished days, and a commitment four."
