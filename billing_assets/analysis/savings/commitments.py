"""The commitments that are being paid for, and how much of each goes unused."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property

from billing_assets.analysis.savings.machines import one_of
from billing_assets.analysis.savings.reservations import corrections
from billing_assets.analysis.savings.saving import WEEK, Daily, Days, Origin, Part, last_weeks, overlap, part
from billing_assets.analysis.shares import added, total_on
from billing_assets.core.cost_model import DETAIL
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import HALF_A_CENT, ZERO
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_MOST_WEEKS = 4
_TOLERATED = Decimal("0.05")
_GROWN = Decimal("1.1")
_POOLED = "committed use discounts"
_PLACE = ("vendor", "vendor_service", "service_category", "env", "project")


@dataclass
class Commitment:
    vendor: str
    name: str
    categories: set[str] = field(default_factory=set)
    cost: dict[date, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    unused: dict[date, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    """Where `is_pooled`, the fees less the credits, which is negative while they pay."""
    hides_coverage: bool = False
    """The usage that it covers looks like any other."""
    origins: dict[Origin, dict[date, Decimal]] = field(default_factory=dict)
    """The unused part, by where it is billed."""
    booked: dict[Part, dict[date, Decimal]] = field(default_factory=dict)
    """Its cost, by where it is booked."""
    used: dict[Part, dict[date, Decimal]] = field(default_factory=dict)
    """What it paid for or took off, by the usage that it covered."""
    corrected: dict[date, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    """How much more its days cost here than in the marts."""

    @property
    def is_pooled(self) -> bool:
        """Google does not say which commitment earned a credit, nor how much of one is used."""
        return self.name == _POOLED

    @cached_property
    def bought_on(self) -> list[date]:
        """The days on which it began, or was added to."""
        return [
            day
            for day, cost in self.cost.items()
            if cost > _GROWN * max(self.cost.get(each, ZERO) for each in Window.ending(day - DAY, WEEK))
        ]

    def use_in(self, places: Iterable[Part]) -> Daily:
        return added(_within(self.used, places))

    def cost_for(self, category: str, places: Iterable[Part]) -> Daily:
        """The share of its cost that some usage of this category bears. All of it, where no usage shows as covered."""
        cost = added(_within(self.booked, [part(service_category=name) for name in (category, "Other")]))
        own, whole = self.use_in(places), self.use_in([part(service_category=category)])
        return {day: usd * own.get(day, ZERO) / whole[day] if whole.get(day) else usd for day, usd in cost.items()}

    def idle_days(self, days: Days) -> Days:
        """The last weeks, if a part worth naming went unused in them and still does. Else no days."""
        days = last_weeks(days, _MOST_WEEKS)
        spans = (days, days[-WEEK:])
        is_idle = all(total_on(self.unused, span) > _TOLERATED * total_on(self.cost, span) for span in spans)
        return days if is_idle and self.cost.get(days[-1]) else []


def _within(amounts: dict[Part, dict[date, Decimal]], places: Iterable[Part]) -> Iterator[Daily]:
    places = list(places)
    return (daily for where, daily in amounts.items() if any(overlap(where, each) for each in places))


def read_commitments(reader: Reader, project: Project, window: Window) -> list[Commitment]:
    # In FOCUS an unused commitment is its own resource. In AWS's reports, its fee's amortized cost is the unused part.
    from_aws = one_of(reader.dialect, "source", [source.name for source in project.sources if source.type == "aws"])
    is_unused = f"if(charge_category = 'fee', {from_aws}, lower(resource_id) = lower(commitment_id))"
    is_googles_fee = "vendor = 'gcp' and starts_with(lower(sku), 'commitment')"
    credit = "underlying_cost_usd - gross_cost_usd - allowance_usd"
    is_spread = f"charge_category = 'fee' and {from_aws} and strpos(commitment_id, ':savingsplan/') = 0"
    rows = reader.query(
        f"""
            select
                vendor, commitment_id, case when {is_googles_fee} then sku end as fee_sku, service_category, usage_date,
                source, currency, vendor_service, env, project, charge_category,
                sum(underlying_cost_usd) as cost, sum(gross_cost_usd) as gross, sum({credit}) as credit,
                sum(case when {is_unused} then underlying_cost_usd else 0 end) as unused,
                sum(case when {is_spread} then underlying_cost_usd else 0 end) as spread
            from {reader.table(DETAIL.name, window)}
            where {within("usage_date", window)} and charge_category in ('usage', 'fee')
                and (commitment_id is not null or ({is_googles_fee}) or (vendor = 'gcp' and {credit} < 0))
            group by 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
            """
    )
    return commitments_of([*rows, *_correcting(rows, window)])


def _correcting(rows: Sequence[Row], window: Window) -> Iterator[Row]:
    """Rows that move each reservation's unused part to the days on which it went unused."""
    for name in {row["commitment_id"] for row in rows if row["spread"]}:
        own = [row for row in rows if row["commitment_id"] == name]
        fees = {row["usage_date"]: row for row in own if row["spread"]}
        cost, spread = (added({row["usage_date"]: row[key]} for row in own) for key in ("cost", "spread"))
        for day, usd in corrections(cost, spread, window).items():
            yield fees[day] | {"cost": usd, "unused": usd, "corrected": usd}


def commitments_of(rows: Iterable[Row]) -> list[Commitment]:
    """Google's newer commitments offset the used part of their own fee. Its older ones credit the usage."""
    rows = list(rows)
    offset = {row["fee_sku"] for row in rows if row["fee_sku"] and row["credit"] < -HALF_A_CENT}
    found: dict[tuple[str, str], Commitment] = {}
    for row in rows:
        if row["commitment_id"]:
            name, cost, unused = row["commitment_id"], row["cost"], row["unused"]
        elif row["fee_sku"] in offset:
            name, cost, unused = row["fee_sku"], row["gross"], row["cost"]
        elif row["fee_sku"]:
            name, cost, unused = _POOLED, row["cost"], row["cost"]
        else:
            name, cost, unused = _POOLED, 0, row["credit"]
        each = found.setdefault((row["vendor"], name), Commitment(row["vendor"], name, hides_coverage=name in offset))
        each.categories.add(row["service_category"])
        each.cost[row["usage_date"]] += cost
        each.unused[row["usage_date"]] += unused
        each.corrected[row["usage_date"]] += row.get("corrected", ZERO)
        origin, place = Origin(row["source"], row["currency"]), part(**{key: row[key] for key in _PLACE})
        each.origins.setdefault(origin, defaultdict(Decimal))[row["usage_date"]] += unused
        each.booked.setdefault(place, defaultdict(Decimal))[row["usage_date"]] += cost
        if row["charge_category"] == "usage" and not row["fee_sku"]:
            each.used.setdefault(place, defaultdict(Decimal))[row["usage_date"]] += cost - unused
    return list(found.values())
