"""Refusing a reply that rewrites an API source's history, as an empty one does, or one for another account."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from billing_assets.config.settings import Settings
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Delivery, Slice
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.core.money import ZERO, dollars
from billing_assets.core.text import short_id
from billing_assets.pipeline.ingest.commit import stated_usd
from billing_assets.pipeline.ingest.ledger import SourceState, day_totals
from billing_assets.warehouse.interface import Reader, Row

_FACTOR = 2
_FEWEST_DAYS = 2
_MOST_EMPTIED_DAYS = 6
"""However few they are of those read. A vendor that has forgotten old days may answer for them with nothing."""


def refuse_rewrite(
    reader: Reader, settings: Settings, source: ApiSource, state: SourceState, delivery: Delivery
) -> None:
    """A vendor corrects a few days, or many by a little. It does not halve or double most of them."""
    table = source.raw_tables[0]
    parts = [part for batch in delivery.batches if batch.table is table for part in batch.slices]
    loads = {part: state.loads.get((table.short_name, part.usage_date, part.scope)) for part in parts}
    stored = {part: load for part, load in loads.items() if load and load["row_count"]}
    needed = max(len({part.usage_date for part in stored}) // 2 + 1, _FEWEST_DAYS)
    changed: dict[date, dict[Slice, Row]] = defaultdict(dict)
    for part, load in stored.items():
        if part.content_hash != load["content_hash"]:
            changed[part.usage_date][part] = load
    emptied = {day for day, found in changed.items() if not any(part.row_count for part in found)}
    if len(emptied) > _MOST_EMPTIED_DAYS:
        needed = min(needed, len(emptied))
    if len(changed) < needed:
        return  # as in nearly every run, which so pays for no query

    replaced = [load for day in changed.values() for load in day.values()]
    totals = day_totals(reader, replaced, Window.spanning(changed), is_cost=True)
    before = {day: totals[table.short_name, day]["cost_usd"] or ZERO for day in changed}
    after = {
        day: sum((stated_usd(each, day, settings) for part in found for each in part.stated), ZERO)
        for day, found in changed.items()
    }
    days = sorted(day for day in changed if day in emptied or _is_far(changed[day].values(), before[day], after[day]))
    if len(days) < needed:
        return
    # Named by its oldest day, so the id holds from run to run, fits no other reply and lapses once it is used.
    first = days[0]
    name = short_id(
        source.name, str(first), dollars(after[first]), min(load["load_id"] for load in changed[first].values())
    )
    if name not in source.accept:
        was, now = (sum((amounts[day] for day in days), ZERO) for amounts in (before, after))
        change = f"go from {dollars(was)} to {dollars(now)}" if was or now else "lose all their usage"
        raise SourceError(
            f"{len(days)} stored days of {Window.spanning(days)} would {change}, so nothing was stored. "
            f"Check that {source.token_env} and the settings are for the same account as before. To move to another "
            "account, end this source with `until` and add a second. "
            f'If the new figures are right, add accept = ["{name}"] under [sources.{source.name}].'
        )


def _is_far(loads: Iterable[Row], before: Decimal, after: Decimal) -> bool:
    is_final = all(load["is_final"] for load in loads)
    return before > 0 and (after * _FACTOR < before or (is_final and after > before * _FACTOR))
