"""Cost is runs times bytes per run times price. Which of them moved, and what does that add to a month?"""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.analysis.query_costs.usage import Shape, Use
from billing_assets.core.money import ZERO, dollars
from billing_assets.core.sizes import show_bytes
from billing_assets.core.text import one_line

TIB = 2**40
_MOVED = Decimal("1.2")
_SCHEDULED_HOURS = 3
_LONGEST_OWNER = 100


@dataclass(frozen=True)
class Change:
    usual: Use
    now: Use
    """A whole day, as it would be at the query's latest pace."""

    @property
    def factors(self) -> list[str]:
        """Which of runs, bytes and price rose, the largest rise first."""
        if not self.usual.cost_usd:
            return ["new"]
        ratios = {
            "runs": Decimal(self.now.runs) / self.usual.runs,
            "bytes": Decimal(self.now.bytes_per_run) / self.usual.bytes_per_run,
            "price": _per_tib(self.now) / _per_tib(self.usual),
        }
        ranked = sorted(ratios, key=ratios.__getitem__, reverse=True)
        return [name for name in ranked if ratios[name] >= _MOVED] or ranked[:1]

    @property
    def monthly_usd(self) -> Decimal:
        return (self.now.cost_usd - self.usual.cost_usd) * DAYS_A_MONTH

    @property
    def is_on_a_schedule(self) -> bool:
        """Whether what rose recurs. Someone trying a query, or running a job again, is not a monthly cost."""
        usual, now = self.usual, self.now
        if usual.runs and ("runs" not in self.factors or now.runs > sum(now.runs_by_hour.values())):
            return True
        return (
            sum(runs > usual.runs_by_hour.get(hour, 0) for hour, runs in now.runs_by_hour.items()) >= _SCHEDULED_HOURS
        )

    def describe(self, *, recurs: bool = True) -> str:
        usual, now, moved = self.usual, self.now, self.factors
        runs, size = f"{now.runs:,} run{'s' * (now.runs != 1)}", f"{show_bytes(now.bytes_per_run)} each"
        parts = [
            f"{usual.runs:,} → " * ("runs" in moved) + runs + " a day" * recurs,
            f"{show_bytes(usual.bytes_per_run)} → " * ("bytes" in moved) + size,
        ]
        if "price" in moved:
            parts.append(f"{dollars(_per_tib(usual))} → {dollars(_per_tib(now))} per TiB")
        monthly = f"about +{roughly(self.monthly_usd)} a month"
        return ", ".join([*parts, monthly if recurs else f"{dollars(now.cost_usd)}; {monthly} if that becomes daily"])


def typical(days: Iterable[Use]) -> Use:
    """The median day: one that really happened, so that its runs, bytes and cost agree with each other."""
    ranked = sorted(days, key=lambda use: use.cost_usd)
    return ranked[len(ranked) // 2] if ranked else Use()


def at_latest_pace(use: Use, usual: Use, last_hour: int, *, is_unfinished: bool) -> Use:
    """A day's use, scaled to a whole day at its latest hourly rate. A change made at noon shows only half otherwise."""
    runs = max(use.runs, usual.runs) if is_unfinished else use.runs
    hourly = _steady_hourly_runs(use, last_hour) if len(use.runs_by_hour) >= _SCHEDULED_HOURS or usual.runs else 0
    if hourly > max(usual.runs_by_hour.values(), default=0) * _MOVED:
        runs = max(runs, hourly * 24)
    if not use.runs or runs == use.runs:
        return use
    return Use(use.cost_usd * runs / use.runs, runs, use.bytes_per_run * runs, use.runs_by_hour)


def _steady_hourly_runs(use: Use, last_hour: int) -> int:
    """A query's current runs per hour, or 0 unless it is still running and two hours in a row agree."""
    newest = max(use.runs_by_hour, default=0)
    if newest < last_hour - 1:
        return 0
    latest, previous, earlier = (use.runs_by_hour.get(newest - back, 0) for back in range(3))
    if latest == previous:
        return latest
    return previous if min(previous, earlier) * _MOVED >= max(previous, earlier) else 0


def name_query(shape: Shape, owner: str) -> str:
    first, *others = shape.table_ids.split(",")
    tables = f" on {first}" * bool(first) + f" and {len(others)} more" * bool(others)
    return f"{shape.query_id} by {one_line(owner, _LONGEST_OWNER)}{tables}"


def roughly(amount: Decimal) -> str:
    """Three significant digits: an estimate should not look like a bill."""
    if amount < 100:
        return dollars(amount)
    return f"${round(amount, 2 - amount.adjusted()):,.0f}"


def _per_tib(use: Use) -> Decimal:
    return use.cost_usd * TIB / use.bytes_billed if use.bytes_billed else ZERO
