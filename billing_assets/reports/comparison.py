"""Two periods side by side: their whole totals first, then like for like. Every report of a change starts here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import filterfalse
from operator import itemgetter

from billing_assets.analysis.change.comparable import Exclusion, awaited_tax, days_lost, exclusions
from billing_assets.analysis.change.drivers import largest_first
from billing_assets.analysis.change.fixed_charges import without_month_length
from billing_assets.analysis.change.period_sums import read_period_sums
from billing_assets.analysis.completeness.days import (
    BY_APP,
    SourceDay,
    TotalStatus,
    cost_days,
    days_by,
    total_status,
    worst_status,
)
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.core.notes import Incomplete
from billing_assets.project import Project
from billing_assets.reports.measures import leading
from billing_assets.reports.report import Column
from billing_assets.reports.values import check_dimensions
from billing_assets.warehouse.interface import Reader, Row

_TELLING_SHARE = Decimal("0.5")
"""Like for like on less of the earlier total than this says little about the whole."""

COLUMNS = (
    Column("before_usd", "Before", "money", blank="unknown", description="All that is known of the earlier period."),
    Column("after_usd", "After", "money", blank="unknown"),
    Column("change_usd", "Change", "change", blank="unknown", description="A true change only if both are complete."),
    Column("change_share", "Change, as a share", "share", nullable=True),
    Column("status", "Status", type=TotalStatus, description="The worse of the two periods'."),
    Column("before_status", "Status before", in_table=False, type=TotalStatus),
    Column("after_status", "Status after", in_table=False, type=TotalStatus),
    Column("is_estimated", "Estimated", in_table=False, type=bool, description="Part of either total is an estimate."),
    Column("like_before_usd", "Before, like for like", "money", blank="unknown", in_table=False),
    Column("like_after_usd", "After, like for like", "money", blank="unknown", in_table=False),
    Column(
        "like_change_usd",
        "Like for like",
        "change",
        blank="unknown",
        description="On the days that each source finished in both periods, with fixed charges held level.",
    ),
    Column("like_change_share", "Like for like, as a share", "share", in_table=False, nullable=True),
    Column("days_compared", "Days compared", "number", in_table=False, description="The fewest for any source."),
    Column("measure", "Measure", in_table=False, description="What the amounts count."),
    Column("before_period", "Earlier days", in_table=False),
    Column("after_period", "Later days", in_table=False),
)


@dataclass(frozen=True)
class Comparison:
    window: Window
    baseline: Window
    history: Window
    measure: Counting
    days: Sequence[SourceDay]
    """Of both periods."""
    excluded: Sequence[Exclusion]
    drivers: Sequence[Row]
    """Like for like, the largest change first."""
    awaited_tax: Sequence[Row]
    """Drivers that count in the whole totals only."""
    appeared: Sequence[Row]

    @property
    def can_compare(self) -> bool:
        lost = days_lost(self.excluded)
        return any(lost.get((day.source, day.vendor)) != len(self.window) for day in self.days)

    def figures(self, measure: Counting | None = None) -> Row:
        """A row of COLUMNS, in the comparison's measure or in another."""
        counted, drivers, days = measure or self.measure, self.drivers, self.days
        items = [*drivers, *self.awaited_tax]
        compared = self._days_compared(days)
        whole, like, statuses = [], [], {}
        for side, period in (("before", self.baseline), ("after", self.window)):
            own = [day for day in days if day.usage_date in period]
            total = sum(map(itemgetter(f"{side}_whole_{counted.column}"), items), ZERO)
            is_known = total or any(day.is_delivered for day in own) or (period & self.history and not own)
            whole.append(total if is_known else None)
            like.append(sum(map(itemgetter(f"{side}_{counted.column}"), drivers), ZERO) if any(compared) else None)
            statuses[f"{side}_status"] = total_status(own) if period & self.history == period else "incomplete"
        return {
            **_change(*whole),
            **{f"like_{key}": value for key, value in _change(*like).items()},
            **statuses,
            "status": worst_status(statuses.values()),
            "is_estimated": any(row["has_estimate"] for row in items),
            "days_compared": min(compared, default=0),
            "measure": counted.value,
            "before_period": str(self.baseline),
            "after_period": str(self.window),
        }

    def headline(self) -> list[str]:
        """The plain answer, what stands against taking it at its word, and like for like where that differs."""
        row, before, after = self.figures(), period_name(self.baseline), period_name(self.window)
        amounts = [dollars(row[key], cents=True) for key in ("after_usd", "before_usd")]
        change = "" if row["change_usd"] is None else f": {_in_words(row['change_usd'], row['change_share'])}"
        cost = f"{self.measure.capitalize()} cost{', partly estimated,' if row['is_estimated'] else ''}"
        lines = [f"{cost} was {amounts[0]} for {after}, against {amounts[1]} for {before}{change}."]
        sides = {before: row["before_status"], after: row["after_status"]}
        if lacking := [name for name, status in sides.items() if status == "incomplete"]:
            verdict = "is no saving" if (row["change_usd"] or 0) < 0 else "is not the true change"
            so = "" if row["change_usd"] is None else f", so that difference {verdict} as it stands"
            lines.append(f"The total is incomplete for {' and '.join(lacking)}{so}.")
        if arriving := [name for name, status in sides.items() if status == "unfinished"]:
            lines.append(f"Cost is still arriving for {' and '.join(arriving)}.")
        like = row["like_change_usd"]
        if like is not None and dollars(like, cents=True) != dollars(row["change_usd"], cents=True):
            lines.append(f"Like for like, {self._likeness()}: {_in_words(like, row['like_change_share'])}.")
            if self.excluded and rests_on_little(row["like_before_usd"], row["before_usd"]):
                compared = dollars(row["like_before_usd"], cents=True)
                lines[-1] += f" That rests on only {compared} of the {amounts[1]}."
        return lines

    def gap_notes(self) -> list[str]:
        """Why a whole total is incomplete."""
        notes = describe_gaps(self.days)
        if min(self.baseline.start, self.window.start) < self.history.start:
            notes.append(Incomplete.saying(f"nothing is known from before start_date, {self.history.start}."))
        return notes

    def _likeness(self) -> str:
        if self.excluded:
            return "on the days that each source has finished in both"
        is_awaited = any(row["before_usd"] for row in self.awaited_tax)
        return "without tax that is yet to be invoiced" if is_awaited else "with fixed charges held level"

    def _days_compared(self, days: Sequence[SourceDay]) -> list[int]:
        """For each source. One that has delivered nothing, or awaits a bill, says nothing of the others."""
        lost = days_lost(self.excluded)
        feeds = {(day.source, day.vendor) for day in days}
        later = [day for day in days if day.usage_date in self.window]
        silent = {(day.source, day.vendor) for day in later} - {
            (day.source, day.vendor) for day in later if day.is_delivered
        }
        awaiting = {(day.source, day.vendor) for day in days if day.awaits_bill}
        counts = {feed: len(self.window) - lost.get(feed, 0) for feed in feeds}
        telling = feeds - silent
        return [counts[feed] for feed in telling - awaiting or telling]


def compare(
    reader: Reader,
    project: Project,
    window: Window,
    baseline: Window,
    filters: Mapping[str, str] | None = None,
    measure: Counting | None = None,
    *,
    by: Collection[str] = (),
    most_appeared: int = 0,
) -> Comparison:
    """Filters are exact, as for `cost_by`. Without `most_appeared`, no resource is named.

    Unless `by` or a filter names `app`, days without events are compared too, and drivers that they blur have no app.
    """
    filters, counted = filters or {}, leading(measure)
    check_dimensions(project, filters)
    both = Window(min(baseline.start, window.start), max(baseline.end, window.end))
    of_apps = [
        day
        for day in cost_days(reader, project, both, by=BY_APP)
        if (day.usage_date in baseline or day.usage_date in window)
        and (filters.get("source", day.source), filters.get("vendor", day.vendor)) == (day.source, day.vendor)
    ]
    days = days_by(of_apps, [*by, *filters])
    unsplit = _lacking_events(of_apps) - _lacking_events(days)
    excluded = exclusions(days, project.history, baseline, window)
    sums = read_period_sums(reader, baseline, window, excluded, filters, most_appeared, counted, unsplit)
    is_awaited = awaited_tax(sums.drivers, window, project.today)
    level = without_month_length(filterfalse(is_awaited, sums.drivers), excluded, baseline, window)
    drivers, appeared = largest_first(level), largest_first(filterfalse(is_awaited, sums.appeared))
    tax = list(filter(is_awaited, sums.drivers))
    return Comparison(window, baseline, project.history, counted, days, excluded, drivers, tax, appeared)


def _lacking_events(days: Sequence[SourceDay]) -> set[tuple[str, str]]:
    return {(day.source, day.vendor) for day in days if day.is_unsplit and day.status == "final"}


def rests_on_little(like_before: Decimal, before: Decimal | None) -> bool:
    return 0 <= like_before < (before or 0) * _TELLING_SHARE


def period_name(days: Window) -> str:
    month = Window.month_of(days.start)
    if days.last not in month:
        year = f" {days.start.year}" if days.start.year != days.last.year else ""
        return f"{days.start.day} {days.start:%b}{year} to {days.last.day} {days.last:%b %Y}"
    part = f"{days.start.day} to {days.last.day} " if len(days) > 1 else f"{days.start.day} "
    return f"{'' if days == month else part}{days.start:%B %Y}"


def _change(before: Decimal | None, after: Decimal | None) -> Row:
    change = None if before is None or after is None else after - before
    share = change / before if change is not None and before and before > 0 else None
    return {"before_usd": before, "after_usd": after, "change_usd": change, "change_share": share}


def _in_words(change: Decimal, share: Decimal | None) -> str:
    return dollars(change, signed=True, cents=True) + ("" if share is None else f" ({share:+z.1%})")
