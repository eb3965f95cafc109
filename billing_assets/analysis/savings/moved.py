"""How much of a fall in one cost turned up in another: work that moved, or cost that a rule renamed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise
from statistics import mean, median_low

from billing_assets.analysis.savings.falls import Fall
from billing_assets.analysis.savings.saving import WEEK, Candidate, Days, overlap, part, total_on, weeks_of
from billing_assets.core.cost_model import DETAIL
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.warehouse.dialect import day_literal, within
from billing_assets.warehouse.interface import Reader, Row

# Within one of these, a new SKU or commitment that takes over from another is no rise.
_LINE = ("vendor", "vendor_service", "service_category", "project", "env")
_WEEKS_AFTER = 3
_JUMP, _TIMES_THE_NOISE = Decimal("1.5"), 4

Weekly = Sequence[Decimal]


class Neighbours:
    """Looks at every other cost of the same service category, at any vendor, unless the candidate knows better."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._lines: dict[str, list[Row]] = {}

    def daily_rise(self, candidate: Candidate, fall: Fall) -> Decimal:
        before = weeks_of(fall.before)
        weeks = [*before, *weeks_of(max(fall.lasted, fall.after, key=len))[:_WEEKS_AFTER]]
        if candidate.neighbours:
            others: Iterable[Weekly] = ([total_on(each, week) for week in weeks] for each in candidate.neighbours())
        else:
            others = self._in_the_mart(candidate, weeks)
        return sum((rise(each[: len(before)], each[len(before) :]) for each in others), ZERO) / WEEK

    def _in_the_mart(self, candidate: Candidate, weeks: Sequence[Days]) -> list[Weekly]:
        named = {column for each in candidate.costs for column, _ in each}
        columns = [name for name in DETAIL.dimensions if name in _LINE or name in named]
        own, others = [], []
        for row in self._read(columns, weeks):
            line = part(**{name: row[name] for name in columns})
            (own if any(overlap(line, each) for each in candidate.costs) else others).append(row)
        categories = {row["service_category"] for row in own}
        lines: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
        for row in others:
            if row["service_category"] in categories:
                lines[tuple(row[name] for name in _LINE)].append(row)
        return [[sum(row[f"week_{at}"] for row in rows) for at in range(len(weeks))] for rows in lines.values()]

    def _read(self, columns: Sequence[str], weeks: Sequence[Days]) -> list[Row]:
        window, keys = Window.inclusive(weeks[0][0], weeks[-1][-1]), ", ".join(columns)
        sums = (
            f"sum(case when usage_date in ({', '.join(map(day_literal, week))}) "
            f"then underlying_cost_usd - allowance_usd else 0 end) as week_{number}"
            for number, week in enumerate(weeks)
        )
        sql = (
            f"select {keys}, {', '.join(sums)} from {self._reader.table(DETAIL.name, window)} "
            f"where {within('usage_date', window)} and charge_category in ('usage', 'fee') group by {keys}"
        )
        if sql not in self._lines:
            self._lines[sql] = self._reader.query(sql)
        return self._lines[sql]


def rise(before: Weekly, after: Weekly) -> Decimal:
    """What a cost gained a week, if that is more than its usual growth and noise.

    One that is new or has jumped counts from its lowest week, since a replacement starts before what it replaces stops.
    """
    level, lowest = median_low(after), min(before)
    if level > _JUMP * lowest:
        return max(level - lowest, ZERO)
    noise = mean(abs(later - earlier) for earlier, later in pairwise(before))
    step = level - min(before[-2:])
    return step if step > _TIMES_THE_NOISE * noise and min(after) > max(before[:-1]) else ZERO
