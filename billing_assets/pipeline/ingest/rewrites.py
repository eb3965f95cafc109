"""Refusing a reply that rewrites an API source's history, as an empty one does, or one for another account."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from billing_assets.config.settings import Settings
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Delivery, Slice
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.core.money import ZERO, dollars
from billing_assets.core.text import counted, short_id
from billing_assets.pipeline.ingest.commit import stated_usd
from billing_assets.pipeline.ingest.ledger import SourceState, day_totals
from billing_assets.warehouse.interface import Reader, Row

_FACTOR = 2
_FEWEST_DAYS = 2
_MANY_DAYS = 7
_LEAST_USD = Decimal(10)


@dataclass(frozen=True)
class _Day:
    """A stored day, and what the reply would make of it."""

    day: date
    load_id: str
    is_final: bool
    had_rows: bool
    is_emptied: bool
    before: Decimal | None
    """None if the vendor states no cost."""
    after: Decimal

    @property
    def is_far(self) -> bool:
        before = self.before or ZERO
        return self.after * _FACTOR < before or (self.is_final and self.after > before * _FACTOR)


def refuse_rewrite(
    reader: Reader, settings: Settings, source: ApiSource, state: SourceState, delivery: Delivery, *, may_differ: bool
) -> None:
    """`may_differ` says that the user expects other figures, though not that days are emptied."""
    days = _compare(reader, settings, source, state, delivery)
    if not (doubted := _emptied(days) or ([] if may_differ else _far(days))):
        return
    # Named by what is stored, so the id holds from run to run, and lapses once it has been used.
    newest = max(doubted, key=lambda each: (each.is_final, each.day))
    name = short_id(source.name, str(newest.day), newest.load_id, str(newest.is_emptied))
    if name in source.accept:
        return
    before, after = _totals(doubted)
    change = f"go from {dollars(before)} to {dollars(after)}" if before else "lose all their usage"
    which = f"{counted(len(doubted), 'stored day')} of {Window.spanning(each.day for each in doubted)}"
    raise SourceError(
        f"{which} would {change}, so nothing was stored. Check that {source.token_env} is for the same account as "
        "before; another account needs a source and a `token_env` of its own. "
        f'If the new figures are right, add accept = ["{name}"] under [sources.{source.name}].'
    )


def _emptied(days: Sequence[_Day]) -> list[_Day]:
    """A vendor that has forgotten its old days may answer for them with nothing, however many others it has."""
    emptied = [each for each in days if each.is_emptied]
    if len(emptied) >= _MANY_DAYS:
        return emptied
    before, after = _totals(days)
    is_priced = any(each.before is not None for each in emptied)
    is_lost = not is_priced or (after * _FACTOR < before and before - after >= _LEAST_USD)
    return emptied if is_lost and 2 * len(emptied) > sum(each.had_rows for each in days) else []


def _far(days: Sequence[_Day]) -> list[_Day]:
    """A vendor corrects a few days, or many by a little, or moves cost among them. It does not halve or double most."""
    costing = [each for each in days if each.before and each.before > 0]
    far = [each for each in costing if each.is_far]
    low, high = sorted(_totals(far))
    is_wide = len(far) >= _FEWEST_DAYS and 2 * len(far) > len(costing)
    return far if is_wide and high > low * _FACTOR and high - low >= _LEAST_USD else []


def _totals(days: Sequence[_Day]) -> tuple[Decimal, Decimal]:
    return sum((each.before or ZERO for each in days), ZERO), sum((each.after for each in days), ZERO)


def _compare(
    reader: Reader, settings: Settings, source: ApiSource, state: SourceState, delivery: Delivery
) -> list[_Day]:
    """Nothing unless a day is emptied or a final one has changed, so that nearly every run pays for no query."""
    table = source.raw_tables[0]
    by_day: dict[date, dict[Slice, Row]] = defaultdict(dict)
    for part in (part for batch in delivery.batches if batch.table is table for part in batch.slices):
        if load := state.loads.get((table.short_name, part.usage_date, part.scope)):
            by_day[part.usage_date][part] = load
    stored = {part: load for loads in by_day.values() for part, load in loads.items()}
    changed = {part: load for part, load in stored.items() if load["content_hash"] != part.content_hash}
    if not any(load["row_count"] and (load["is_final"] or not part.row_count) for part, load in changed.items()):
        return []
    totals = day_totals(reader, stored.values(), Window.spanning(by_day), is_cost=True)
    return [
        _Day(
            day=day,
            load_id=max(load["load_id"] for load in loads.values()),
            is_final=all(load["is_final"] for load in loads.values()),
            had_rows=(had_rows := any(load["row_count"] for load in loads.values())),
            is_emptied=had_rows and not any(part.row_count for part in loads),
            before=totals[table.short_name, day]["cost_usd"],
            after=sum((stated_usd(each, day, settings) for part in loads for each in part.stated), ZERO),
        )
        for day, loads in by_day.items()
    ]
