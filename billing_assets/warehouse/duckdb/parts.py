"""How the marts are cut into published files, and which of their days may be published."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.warehouse.duckdb.reader import DuckDbReader
from billing_assets.warehouse.duckdb.rollups import FIRST_OF_WEEK, week_of
from billing_assets.warehouse.interface import Row
from billing_assets.warehouse.tables.runs import BUILT_DAYS

_MANY_ROWS = 1_000_000
"""Beyond this, writing a mart's whole month again would be most of a daily run."""

_SPANS: dict[str, Callable[[date], Window]] = {
    "month": Window.month_of,
    "week": week_of,
    "day": lambda day: Window.ending(day, 1),
}


@dataclass(frozen=True)
class Part:
    mart: str
    day_column: str
    days: Window
    signature: str
    """Starts with the first day, and changes whenever a build of one of the days succeeds."""
    unfinished: Sequence[date]
    """Days whose last build did not end. The table may hold rows of them that failed their tests."""


def mart_parts(source: DuckDbReader, start_date: date) -> Iterator[Part]:
    # Users keep things of their own beside the marts: only a table with a mart's day column can be one of ours.
    marts = source.query(
        "select 'billing_marts.' || table_name as name, min(column_name) as day, "
        "max(estimated_size) as size from duckdb_columns() "
        "inner join (select table_oid, estimated_size from duckdb_tables()) using (table_oid) "
        "where schema_name = 'billing_marts' and regexp_full_match(table_name, '[a-z0-9_]+') "
        "and column_name in ('as_of_date', 'usage_date') and data_type = 'DATE' group by all order by all"
    )
    spans = {mart["name"]: _span(mart["name"], mart["size"]) for mart in marts}
    builds = {span: _builds(source, span, start_date) for span in set(spans.values())}
    for mart in marts:
        # An hourly query build must not publish cost marts that a failed build left half done.
        track, span = Track.of_mart(mart["name"]), spans[mart["name"]]
        for row in builds[span]:
            if row["track"] == track:
                signature = f"{row['start']} {row['build']} {span}"
                yield Part(mart["name"], mart["day"], _SPANS[span](row["start"]), signature, row["unfinished"] or ())


def _span(mart: str, rows: int) -> str:
    if rows <= _MANY_ROWS:
        return "month"
    return "day" if mart.endswith("_by_merchant") else "week"


def _builds(source: DuckDbReader, span: str, start_date: date) -> list[Row]:
    """A row for each track and span in which a build has ever ended."""
    start = FIRST_OF_WEEK if span == "week" else f"cast(date_trunc('{span}', usage_date) as date)"
    return source.query(
        f"""
        select
            track, {start} as start, concat(max(ended), ' ', max(ended_at)) as build,
            list(usage_date) filter (is_unfinished) as unfinished
        from (
            select
                track, usage_date, arg_max(own_inputs is null, sequence) as is_unfinished,
                max(sequence) filter (own_inputs is not null) as ended,
                max(built_at) filter (own_inputs is not null) as ended_at
            from {BUILT_DAYS.name} where usage_date >= date '{start_date}' group by all
        )
        group by all having count(ended) > 0 order by track, start
        """
    )
