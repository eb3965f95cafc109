"""Reservations and savings plans that are paid for and not used."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from billing_assets.analysis.savings.commitments import Commitment, read_commitments
from billing_assets.analysis.savings.machines import one_of
from billing_assets.analysis.savings.saving import WEEK, Candidate, Daily, Days, Saving, monthly, part
from billing_assets.analysis.shares import added, total_on
from billing_assets.core.cost_model import BY_APP_SERVICE
from billing_assets.core.days import Window
from billing_assets.core.money import dollars
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader

_FEWEST_DAYS = 2 * WEEK


def find(reader: Reader, project: Project, window: Window) -> Iterator[Candidate]:
    commitments = read_commitments(reader, project, window)
    for each in commitments:
        if any(amount > 0 for amount in each.unused.values()):
            yield candidate(each, cache(partial(_read_whole_cost, reader, window, each, commitments)))


def candidate(commitment: Commitment, whole_cost: Callable[[], Daily]) -> Candidate:
    """`whole_cost` is that of the commitment and of all that it could cover."""

    def explains(before: Days, after: Days) -> bool:
        """New work that fills a commitment takes nothing off the bill, even if that had fallen in the weeks before."""
        whole = min(monthly(whole_cost(), days) for days in (before, before[-WEEK:])) - monthly(whole_cost(), after)
        return 2 * whole >= monthly(commitment.unused, before) - monthly(commitment.unused, after)

    def neighbours() -> list[Daily]:
        return [added([whole_cost(), {day: -amount for day, amount in commitment.unused.items()}])]

    vendor, name = commitment.vendor, commitment.name
    # The last part of an ARN or path is what the provider's console shows.
    is_named = commitment.is_pooled or commitment.hides_coverage
    subject = f"{vendor} {name}" if is_named else f"{vendor} commitment {name.rpartition('/')[2] or name}"
    costs = {part(vendor=vendor, commitment_id=name): commitment.unused}
    advice = partial(advise, commitment)
    return Candidate(subject, vendor, costs, advice, explains, neighbours=neighbours, origins=commitment.origins)


def advise(commitment: Commitment, days: Days) -> Saving | None:
    days = commitment.idle_days(days)
    if len(days) < _FEWEST_DAYS:
        return None
    # A month's figure is for how it stands now, which may be better or worse than the weeks before.
    week = days[-WEEK:]
    unused, cost = total_on(commitment.unused, week), total_on(commitment.cost, week)
    evidence = (
        f"In the last week they cost {dollars(cost)}, and took only {dollars(cost - unused)} off the bill."
        if commitment.is_pooled
        else f"{dollars(unused)} of the {dollars(cost)} that it cost in the last week went unused."
    )
    return Saving(
        "use it, or let it end",
        monthly(commitment.unused, week),
        f"{evidence} Over {len(days) // WEEK} weeks, {dollars(total_on(commitment.unused, days))} was lost.",
        "It is owed until its term ends, so the bill falls only when it replaces on-demand usage, or is given up.",
        "Move on-demand machines to its type and region, or exchange it. Otherwise renew only the part that is used.",
    )


def _read_whole_cost(reader: Reader, window: Window, commitment: Commitment, every: Sequence[Commitment]) -> Daily:
    """In the commitment's own sources, since the end of another would look like a lower bill."""
    covered = {"Compute", "Databases", *commitment.categories}
    beside = (each for each in every if each.categories & covered and each.origins.keys() & commitment.origins.keys())
    sources = one_of(reader.dialect, "source", sorted({each.source for each in commitment.origins}))
    categories = one_of(reader.dialect, "service_category", sorted(covered))
    rows = reader.query(
        "select usage_date, sum(underlying_cost_usd) as cost "
        f"from {reader.table(BY_APP_SERVICE.name, window)} "
        f"where {within('usage_date', window)} and vendor = @vendor and {sources} and {categories} "
        "group by usage_date",
        vendor=commitment.vendor,
    )
    return added([{row["usage_date"]: row["cost"] for row in rows}, *(each.corrected for each in beside)])
