"""What the forecaster goes by, from the marts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from billing_assets.analysis.attribution.matching import match_sql
from billing_assets.analysis.completeness.days import SourceDay, cost_days, days_by
from billing_assets.analysis.credits.ledger import Ledger, shows_credits
from billing_assets.analysis.forecast.bills import SheetBills, matched_shares
from billing_assets.analysis.forecast.charges import ALLOWANCE, AMOUNTS, Charges, Series
from billing_assets.analysis.forecast.month import Costs, days_in_sight
from billing_assets.analysis.forecast.prepayments import in_dollars
from billing_assets.analysis.forecast.vendor import VendorForecast
from billing_assets.analysis.shares import added
from billing_assets.config.attribution import AttributedMatch
from billing_assets.connector.bills import read_bills
from billing_assets.connector.source import Source
from billing_assets.core.cost_model import ATTRIBUTED, BY_APP_SERVICE, MEASURES, smallest_table
from billing_assets.core.days import DAY, Window, midnight
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.vendors.fixed_fees import FixedFees
from billing_assets.vendors.fixed_fees.fee import Fee as TypedFee
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

PREPAYMENTS = "billing_marts.daily_prepayments"
_KEYS = ("usage_date", "source", "vendor", "service", "charge_category", "cost_basis")
_ALL: Mapping[str | None, Decimal] = {None: Decimal(1)}
_PREPAYMENT_KEYS = {"paid_on": "date", "prepaid_until": "date", "charge_frequency": "string"}


@dataclass(frozen=True)
class Basis:
    feeds: Sequence[Charges]
    matched: Sequence[Sequence[Charges]]
    """For each match that was asked for, what it picks from each feed."""
    ledgers: Mapping[str, Ledger]
    days: Sequence[SourceDay]

    @property
    def vendors(self) -> list[str]:
        return sorted({*(feed.vendor for feed in self.feeds), *self.ledgers})

    def vendor(self, name: str, as_of: date, before: date = date.max) -> VendorForecast:
        feeds = [feed for feed in self.feeds if feed.vendor == name]
        return VendorForecast(feeds, self.ledgers.get(name), as_of, before)


ChargeReader = Callable[[Reader, Window, Sequence[AttributedMatch]], list[Row]]


def read_charges(reader: Reader, window: Window, matches: Sequence[AttributedMatch]) -> list[Row]:
    """Each day's sums, oldest first, with a flag for each match."""
    return reader.query(_charges_sql(reader, window, matches))


def needs_the_fact(matches: Sequence[AttributedMatch]) -> bool:
    return _table_for(matches) == ATTRIBUTED.name


def basis_days(project: Project, as_of: Window) -> Window:
    # A month-long row has grown to hold the days after `as_of` too.
    return Window(days_in_sight(as_of.start).start, Window.month_of(as_of.last).end) & project.history


def read_basis(
    reader: Reader,
    project: Project,
    as_of: Window,
    matches: Sequence[AttributedMatch] = (),
    read: ChargeReader = read_charges,
) -> Basis:
    """Enough to forecast from any of these days."""
    window = basis_days(project, as_of)
    start = min([window.start, *(grant.since.replace(day=1) for grant in project.settings.credits)])
    by = {name for match in matches for name in match.column_names()}
    days = cost_days(reader, project, Window(start, window.end) & project.history, by=by, with_idle=True)
    feeds: dict[tuple[str, str], list[SourceDay]] = defaultdict(list)
    for day in days:
        if day.usage_date in window and not day.is_dropped:
            feeds[day.source, day.vendor].append(day)
    rows: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in read(reader, window, matches):
        rows[row["source"], row["vendor"]].append(row)
    sources = {source.name: source for source in project.sources}
    partial = {key: _with_usage(_undelivered(own), rows[key]) for key, own in feeds.items()}
    bills = read_bills(reader) if any(source.keeps_bills for source in project.sources) else {}

    def charges(match: AttributedMatch, flag: str | None) -> list[Charges]:
        found = []
        for (name, vendor), own in feeds.items():
            source, sums = sources[name], rows[name, vendor]
            feed = _feed(project, source, days_by(own, match.column_names()), partial[name, vendor], window, match)
            feed.add(row for row in sums if not flag or row[flag])
            if source.keeps_bills:
                shares = matched_shares(sums, flag) if flag and not _is_whole(match, name, vendor) else _ALL
                since = source.since or date.min
                listed = [bill for bill in bills[name] if bill.vendor == vendor and bill.counts_from >= since]
                feed.bills = SheetBills(listed, project.settings.units_per_usd, project.today, shares)
            found.append(feed)
        return found

    matched = [charges(match, f"m{n}") for n, match in enumerate(matches)]
    ledgers = _read_ledgers(reader, project, Window(start, window.end) & project.history, days)
    return Basis(charges(AttributedMatch(), None), matched, ledgers, days_by(days, ()))


def _table_for(matches: Sequence[AttributedMatch]) -> str:
    return smallest_table(name for match in matches for name in match.column_names())


def _charges_sql(reader: Reader, window: Window, matches: Sequence[AttributedMatch]) -> str:
    """All cost, and then its prepayments again. One query serves every match."""
    table, is_fact = _table_for(matches), needs_the_fact(matches)
    formulas = {each.name: each.formula for each in MEASURES if each.formula and is_fact}
    flags = [f"{match_sql(reader.dialect, match)} as m{n}" for n, match in enumerate(matches)]

    def select(name: str, further: Sequence[str], condition: str) -> str:
        amounts = formulas | ({ALLOWANCE: "0"} if name == PREPAYMENTS else {})
        sums = ", ".join(f"sum({amounts.get(each, each)}) as {each}" for each in AMOUNTS)
        keys = [*_KEYS, *further, *flags]
        return (
            f"select {', '.join(keys)}, {sums} from {reader.table(name, window)} "
            f"where {within('usage_date', window)} and {condition} "
            f"group by {', '.join(str(n + 1) for n in range(len(keys)))}"
        )

    nulls = [f"cast(null as {kind}) as {name}" for name, kind in _PREPAYMENT_KEYS.items()]
    prepayments = select(table if is_fact else PREPAYMENTS, list(_PREPAYMENT_KEYS), "prepaid_until is not null")
    return f"{select(table, nulls, 'true')} union all {prepayments} order by 1, 2, 3, 4, 5, 6"


def _undelivered(days: Iterable[SourceDay]) -> set[date]:
    return {day.usage_date for day in days if not day.is_delivered}


def _with_usage(days: set[date], rows: Iterable[Row]) -> set[date]:
    """Those of the days with usage of their own, which a prepayment's share and a row for the whole month are not."""
    sums: Series = defaultdict(Decimal)
    for row in rows:
        if row["usage_date"] in days and row["charge_category"] == "usage":
            amount = (row["underlying_cost_usd"] or ZERO) - (row["multi_day_usd"] or ZERO)
            sums[row["usage_date"]] += -amount if row["prepaid_until"] else amount
    return {day for day, amount in sums.items() if amount}


def _feed(
    project: Project,
    source: Source,
    days: Sequence[SourceDay],
    partial: set[date],
    window: Window,
    match: AttributedMatch,
) -> Charges:
    # The days of a month before start_date were never loaded, but they were not free.
    first = days[0].usage_date if days[0].usage_date > window.start else source.since or date.min
    vendor = days[0].vendor
    # Until events split it, some of a day's cost is in no app.
    unsplit = [day for day in days if day.is_delivered and day.events in ("unfinished", "incomplete")]
    partial = partial | {day.usage_date for day in unsplit if day.lacks_events}
    return Charges(
        vendor,
        Costs(
            {day.usage_date: ZERO for day in days if day.is_delivered or day.usage_date in partial},
            unfinished={day.usage_date for day in days if day.status == "unfinished"}.union(
                partial, (day.usage_date for day in unsplit)
            ),
            without_fees={day.usage_date for day in days if day.lacks_fees},
            lifetime=Window(first, source.until + DAY if source.until else date.max),
            partial=partial,
        ),
        due_through=_due_through([source]),
        source=source.name,
        is_typed_in=source.is_typed_in,
        typed_fees=_typed_fees(project, source, vendor) if _is_whole(match, source.name, vendor) else None,
    )


def _is_whole(match: AttributedMatch, source: str, vendor: str) -> bool:
    """Whether it takes in all of a feed. Otherwise only a rule can say whose a fee is that has no row yet."""
    return set(match.column_names()) <= {"source", "vendor"} and match.may_match_feed(source, vendor)


def _due_through(sources: Sequence[Source]) -> Callable[[date], date]:
    """What was due when a day began, so that its row does not depend on when it is built."""
    return lambda as_of: min([as_of, *(source.due_through(midnight(as_of)) for source in sources)])


def _typed_fees(project: Project, source: Source, vendor: str) -> list[TypedFee] | None:
    """At the latest rate in the settings. An entry with none has failed its source, or will on its first day."""
    if not isinstance(source, FixedFees):
        return None
    fees = [fee for fee in source.fixed_fees if fee.vendor == vendor]
    return [in_dollars(fee, rate) for fee in fees if (rate := project.settings.units_per_usd(fee.currency, date.max))]


def _read_ledgers(reader: Reader, project: Project, window: Window, days: Sequence[SourceDay]) -> dict[str, Ledger]:
    """A balance is summed anew from its grant's first day, so that a correction of any age reaches it."""
    grants = project.settings.credits
    if not grants:
        return {}
    vendors = sorted({grant.vendor for grant in grants})
    credits, usage, all_usage = ({name: defaultdict[str, Series](dict) for name in vendors} for _ in range(3))
    for row in reader.query(
        "select vendor, service, usage_date, -sum(promotional_credit_usd) as credit_usd, "
        "sum(case when charge_category = 'usage' then cost_usd - promotional_credit_usd - multi_day_usd end) as usd, "
        "sum(case when charge_category = 'usage' then underlying_cost_usd end) as all_usd "
        f"from {reader.table(BY_APP_SERVICE.name, window)} where {within('usage_date', window)} "
        f"and vendor in ({', '.join(map(reader.dialect.text, vendors))}) group by 1, 2, 3"
    ):
        for series, amount in ((credits, row["credit_usd"]), (usage, row["usd"]), (all_usage, row["all_usd"])):
            if amount:
                series[row["vendor"]][row["service"]][row["usage_date"]] = amount
    typed_in = {source.name for source in project.sources if source.is_typed_in}
    ledgers = {}
    for vendor in vendors:
        own = [day for day in days if day.vendor == vendor and day.source not in typed_in]
        names = {day.source for day in own}
        is_assumed = not shows_credits(vendor, added(credits[vendor].values()), added(all_usage[vendor].values()))
        ledgers[vendor] = Ledger(
            [grant for grant in grants if grant.vendor == vendor],
            all_usage[vendor] if is_assumed else credits[vendor],
            usage[vendor],
            delivered=sorted({day.usage_date for day in own if day.is_delivered}),
            missing=_undelivered(own),
            first_day=min((day.usage_date for day in own), default=date.max),
            due_through=_due_through([source for source in project.sources if source.name in names]),
            is_assumed=is_assumed,
        )
    return ledgers
