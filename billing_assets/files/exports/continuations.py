"""Refusing an export that carries on where another stopped, since replacing their shared day would lose cost."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from billing_assets.errors import SourceError
from billing_assets.files.exports.changes import Part
from billing_assets.files.exports.layout import Layout
from billing_assets.files.exports.rows import stored_rows_sql
from billing_assets.files.exports.summary import Coverage, Key
from billing_assets.vendors.delivery import Slice
from billing_assets.vendors.source import FetchContext
from billing_assets.warehouse.dialect import within
from billing_assets.window import DAY, Window, midnight


def refuse_beside(key: Key, winners: Sequence[Part], others: Sequence[Part]) -> None:
    """`others` are the files of one folder that lost this slice."""
    if holding := [part for part in others if key in part.contents.charges]:
        starts = [start for part in holding for start in part.contents.charges[key]]
        _refuse_if_apart(key, winners, holding[0].name, min(starts), max(starts))


def refuse_over_stored(
    holders: Mapping[Key, Sequence[Part]],
    stored: Mapping[Key, Slice],
    layout: Layout,
    source: str,
    context: FetchContext,
) -> None:
    """The file that brought a stored slice may be unread, deleted or overwritten, so its rows are asked."""
    doubtful = {
        key
        for key, winners in holders.items()
        if key in stored and stored[key].row_count and _covers_in_part(key, winners)
        if not any(part.was_misread for part in winners)
    }
    if not doubtful:
        return
    on_days = within("usage_date", Window.spanning(day for day, _ in doubtful))
    columns = ("usage_date", "scope", "load_id", "usage_start", "file")
    with context.warehouse() as warehouse:
        rows = warehouse.query(
            "select usage_date, scope, max(file) as file, min(usage_start) as earliest, max(usage_start) as latest "
            f"from ({stored_rows_sql(warehouse, layout.table, source, columns, on_days)}) as committed group by 1, 2"
        )
    for row in rows:
        if (key := (row["usage_date"], row["scope"])) in doubtful:
            first, last = (row[end].replace(tzinfo=UTC) for end in ("earliest", "latest"))
            _refuse_if_apart(key, holders[key], f"{row['file']}, as loaded before,", first, last)


def _spans(key: Key, parts: Sequence[Part]) -> list[Coverage]:
    return [each for part in parts for each in part.contents.coverages if key[0] in each.days and key[1] in each.scopes]


def _covers_in_part(key: Key, parts: Sequence[Part]) -> bool:
    spans, start = _spans(key, parts), midnight(key[0])
    return bool(spans) and (
        all(each.first > start for each in spans) or all(each.reach < start + DAY for each in spans)
    )


def _refuse_if_apart(key: Key, winners: Sequence[Part], other: str, first: datetime, last: datetime) -> None:
    spans = _spans(key, winners)
    starts_after = all(each.first > last for each in spans)
    stops_before = all(each.last < first and each.reach <= first for each in spans)
    if spans and (starts_after or stops_before):
        raise SourceError(
            f"{other} and {winners[0].name} hold different hours of {key[0]}, so replacing one with the other would "
            "lose cost. If each file holds only what is new, set append_only = true. Otherwise export that day whole."
        )
