"""Deliveries that hold only new rows: they add up, a repeated row counts once, and a stored row outlives its file."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import date

from billing_assets.connector.exports.arrivals import Arrival
from billing_assets.connector.exports.draft import Draft, Key
from billing_assets.connector.exports.summary import Group, grouped, span_of, summarize
from billing_assets.connector.files.queries import FileQuery
from billing_assets.warehouse.duckdb.hashing import hash_of_columns

_MERGED = " merged"


def add_increments(
    draft: Draft, arrivals: Sequence[Arrival], present: Collection[str], scope_of: Callable[[str], str]
) -> None:
    places = {(group.day, group.vendor) for each in arrivals for group in each.groups}
    for each in arrivals:
        first, reach = span_of(each.groups)
        places |= {(day, each.groups[0].vendor) for day, _ in draft.stored if first.date() < day < reach.date()}
    keys = [key for key, part in draft.stored.items() if (key[0], part.vendor) in places]
    draft.recall(keys, (each.groups for each in arrivals))
    stored = [group for key in keys for group in draft.groups.get(key, ())]
    unchanged = {group.day for group in stored if group.scope is None}
    draft.remove(stored)

    by_file = grouped((group for group in stored if group.scope is not None), lambda group: group.file)
    gone = [group for name in by_file.keys() - set(present) for group in by_file[name]]
    replaced = {group for each in arrivals for group in _replaced_by(each, by_file, gone, unchanged)}
    copies: dict[Key, list[list[Group]]] = defaultdict(list)
    kept = [group for groups in by_file.values() for group in groups if group not in replaced]
    for groups in [*(each.groups for each in arrivals), kept]:
        for key, same in grouped(groups, lambda group: (group.day, scope_of(group.vendor))).items():
            copies[key].append(same)
    for (_, scope), (only, *others) in copies.items():
        draft.add(scope, [] if others else only)
    several = {key: found for key, found in copies.items() if found[1:]}
    repeating = _repeating(draft, several)
    for key in sorted(several.keys() - repeating):
        draft.add(key[1], (replace(group, scope=key[1] + _MERGED) for one in several[key] for group in one))
    for group in _each_row_once(draft, {key: found for key, found in several.items() if key in repeating}):
        draft.add(scope_of(group.vendor), [group])


def _replaced_by(
    new: Arrival, by_file: dict[str | None, list[Group]], gone: Sequence[Group], unchanged: Collection[date]
) -> list[Group]:
    """The rows of an earlier version of the same extract, as far as this one covers them."""
    first, reach = span_of(new.groups)
    exported = min((group.first_export for group in new.groups if group.first_export), default=None)
    days = {group.day for group in new.groups}
    # Without export times, a file that ends elsewhere is the next increment under the same name.
    versions = [f for f in new.files if f.is_whole and (exported or f.before.last_charge in (0, f.facts.last_charge))]
    earlier = [group for each in versions for group in by_file.get(each.file.name, ())]
    earlier += by_file.get(None, [])  # read from the live table
    if (same := sorted(days.intersection(unchanged))) and not new.files[0].is_part:
        earlier += [group for group in gone if same[0] < group.day < same[-1] and group.day not in days]
    return [
        group
        for group in earlier
        if (group.account, group.period) == (new.groups[0].account, new.period)
        if first <= group.first and group.end <= max(reach, *(each.end for each in new.groups))
        if not (exported and group.first_export) or group.first_export >= exported
    ]


def _repeating(draft: Draft, copies: dict[Key, list[list[Group]]]) -> set[Key]:
    """The slices in which two copies have the same row. Most have none, and need no merging."""
    if not copies:
        return set()
    repeated = f"select usage_date, scope from ({_numbered(draft, copies)}) group by usage_date, scope, row_hash"
    found = draft.reader.query(f"select distinct usage_date, scope from ({repeated} having min(copy) < max(copy))")
    return {(row["usage_date"], row["scope"]) for row in found}


def _each_row_once(draft: Draft, copies: dict[Key, list[list[Group]]]) -> list[Group]:
    """A row counts as often as the one copy that has it most."""
    if not copies:
        return []
    kept = draft.reader.keep(f"""
        select {", ".join(draft.layout.content)}, file, scope, cast(hash(line_id) >> 3 as bigint) as file_row
        from (
            select *, row_number() over (partition by row_hash, copy order by line_id) as occurrence
            from ({_numbered(draft, copies)})
        )
        qualify row_number() over (partition by row_hash, occurrence order by copy) = 1
    """)
    merged = FileQuery(f"select * replace (scope || '{_MERGED}' as scope) from {kept}")
    return summarize(draft.reader, draft.layout, merged)


def _numbered(draft: Draft, copies: dict[Key, list[list[Group]]]) -> str:
    """A query for the rows, each with its `row_hash` and the number of its `copy`."""
    numbers = [(g.id, n) for found in copies.values() for n, one in enumerate(found) for g in one]
    table = draft.reader.keep_values(numbers, group_id="ubigint", copy="bigint")
    identity = [name for name in draft.layout.content if name not in draft.layout.incidental]
    rows = draft.select({key: [group for one in found for group in one] for key, found in copies.items()})
    row_hash = hash_of_columns(draft.layout.table, identity)
    return f"select *, {row_hash} as row_hash from ({rows}) inner join {table} using (group_id)"
