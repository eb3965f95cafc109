"""On-demand usage that is steady enough to commit to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import cache
from math import ceil

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.analysis.attribution.matching import any_glob_sql
from billing_assets.analysis.savings.commitments import Commitment, read_commitments
from billing_assets.analysis.savings.machines import Machines, one_of, read_machines
from billing_assets.analysis.savings.saving import WEEK, Candidate, Daily, Days, Saving, last_weeks, monthly, part
from billing_assets.analysis.shares import added
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader

_FEWEST_WEEKS, _MOST_WEEKS = 4, 8
_HOURS_A_DAY = 24
# Services that are billed by the request are left out, since their days say nothing of their hours.
_COVERABLE = {
    "aws": (
        *("*elastic compute cloud*", "*ec2*", "*elastic container service", "amazonecs", "*fargate*"),
        *("*relational database*", "*rds", "*elasticache"),
    ),
    "azure": ("virtual machines", "virtual machine scale sets", "*app service", "*sql database", "azure database for*"),
    "gcp": ("compute engine", "kubernetes engine", "cloud sql", "alloydb", "*spanner", "*bigtable", "*memorystore*"),
}
_NEVER_COVERED = (
    *("*spot*", "*preemptible*", "*low priority*", "*serverless*", "*cpucredits*", "*ebsoptimized*", "*unused*"),
    *("*micro instance*", "*small instance*"),
)


def find(reader: Reader, project: Project, window: Window) -> Iterator[Candidate]:
    settings, dialect = project.settings.savings, reader.dialect
    services = (
        f"(vendor = '{name}' and {any_glob_sql(dialect, 'vendor_service', globs)})"
        for name, globs in _COVERABLE.items()
    )
    where = f"({' or '.join(services)}) and not coalesce({any_glob_sql(dialect, 'sku', _NEVER_COVERED)}, false)"
    # What is better switched off gets no advice, and is watched only for what a commitment saves on it too.
    if not (commitments := read_commitments(reader, project, window)):
        where += f" and not {one_of(dialect, 'env', settings.non_production)}"
    pools: dict[tuple[str, str, str, bool], list[Machines]] = defaultdict(list)
    for each in read_machines(reader, window, ("vendor", "vendor_service", "service_category", "env"), where):
        vendor, service, category, env = each.names.values()
        pools[vendor, service, category, env not in settings.non_production].append(each)
    for (vendor, service, category, is_production), machines in pools.items():
        held = [each for each in commitments if each.vendor == vendor and each.categories & {category, "Other"}]
        found = candidate(vendor, service, machines, held, settings.commitment_discount_percent / 100)
        yield found if is_production else replace(found, subject=f"{found.subject} outside production", is_listed=False)


def candidate(
    vendor: str, service: str, machines: Sequence[Machines], held: Sequence[Commitment], discount: Decimal
) -> Candidate:
    costs = {each.part: each.paid for each in machines}
    paid, committed = added(costs.values()), added(each.cost for each in held)
    on_demand = added(each.on_demand for each in machines)

    def advise_more(days: Days) -> Saving | None:
        """A commitment that is partly idle shows that there are hours with nothing more to cover."""
        if any(each.idle_days(days) or (each.hides_coverage and each.cost.get(days[-1])) for each in held):
            return None
        # Usage from before a purchase is covered now. The last day may be the eve of the fall that it brings.
        bought = max((day for each in held for day in each.bought_on if day < days[-1]), default=date.min)
        days = [day for day in days if day >= bought]
        return advise(on_demand, sum(paid.values(), ZERO) / sum(on_demand.values(), ZERO), discount, days)

    @cache
    def borne() -> Daily:
        """One commitment can cover several services and envs."""
        places = [part(**each.names) for each in machines]
        return added(each.cost_for(machines[0].names["service_category"], places) for each in held)

    def explains(before: Days, after: Days) -> bool:
        """Less usage is not the work of a commitment, and nor is cover that came over from other usage."""
        bought = min(monthly(cost, after) - monthly(cost, before) for cost in (committed, borne()))
        return 4 * bought >= monthly(paid, before) - monthly(paid, after)

    subject = f"{vendor} {service} on demand"
    billed = {origin for each in machines for origin in each.origins}
    origins = {origin: added(each.origins.get(origin, {}) for each in machines) for origin in billed}
    return Candidate(subject, vendor, costs, advise_more, explains, neighbours=lambda: [borne()], origins=origins)


def best_level(usage: Sequence[Decimal], discount: Decimal) -> Decimal:
    """The lowest level at which the days cost least.

    A further dollar of cover costs `1 - discount` every day, and saves a dollar on the days that use it. So it pays
    for as long as fewer than `discount` of the days fall short of it.
    """
    return sorted(usage)[ceil(len(usage) * discount) - 1]


def daily_gain(usage: Sequence[Decimal], level: Decimal, discount: Decimal) -> Decimal:
    return sum((min(used, level) for used in usage), ZERO) / len(usage) - level * (1 - discount)


def advise(on_demand: Daily, paid_share: Decimal, discount: Decimal, days: Days) -> Saving | None:
    """A commitment's discount replaces others, such as Google's for sustained use, so only what it adds counts."""
    days = last_weeks(days, _MOST_WEEKS)
    if len(days) < _FEWEST_WEEKS * WEEK or paid_share <= 1 - discount:
        return None
    usage, added = [on_demand.get(day, ZERO) for day in days], 1 - (1 - discount) / paid_share
    level = best_level(usage, added)
    if level <= 0 or daily_gain(usage[-WEEK:], level, added) <= 0:  # It would already be losing money.
        return None
    replaced = f", in place of the {1 - paid_share:.0%} that you get now" if round(1 - paid_share, 2) > 0 else ""
    return Saving(
        "commit to the steady part",
        daily_gain(usage, level, added) * paid_share * DAYS_A_MONTH,
        f"Usage that no commitment covers was {dollars(level)} a day or more on "
        f"{sum(used >= level for used in usage)} of the last {len(usage)} days.",
        f"A discount of {(discount * 100).normalize():f}%{replaced}, and the same usage for the whole term. "
        "Daily figures hide quiet hours, so the level and the saving are upper bounds.",
        f"Check the hourly lows in the provider's console, then commit to at most {dollars(level / _HOURS_A_DAY)} an "
        f"hour of on-demand usage, which costs {dollars(level * (1 - discount) / _HOURS_A_DAY)} an hour.",
    )
