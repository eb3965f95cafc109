"""What a dimension of the user's own may be called. It becomes a column, a key of the settings and a filter."""

import re
from difflib import SequenceMatcher

from billing_assets.core.cost_model import FACT_COLUMNS

MAX_OWN_DIMENSIONS = 8

_SHAPE = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
_LONGEST = 30
# What DuckDB or BigQuery does not take for a plain column. Users should not have to quote it in their own SQL.
_SQL_WORDS = """
    all analyse analyze and anti any array as asc asof assert_rows_modified asymmetric at authorization between binary
    both by case cast check collate collation column columns concurrently constraint contains create cross cube current
    current_catalog current_date current_datetime current_role current_schema current_time current_timestamp
    current_user default deferrable define desc describe distinct do else end enum escape except exclude exists extract
    false fetch following for foreign freeze from full generated glob graph_table group grouping groups hash having if
    ignore ilike in initially inner intersect interval into is isnull join lambda lateral leading left like limit
    localtime localtimestamp lookup map match_recognize merge natural new no not notnull null nulls of offset on only or
    order outer over overlaps partition pivot pivot_longer pivot_wider placing positional preceding primary proto
    qualify range recursive references respect returning right rollup row rowid rows select semi session_user set show
    similar some struct summarize symmetric table tablesample then to trailing treat true try_cast tuple unbounded
    union unique unnest unpack unpivot user using variadic verbose when where window with within
"""
# Beside the fact's columns: those of the tables and reports that show dimensions, and their options.
_TAKEN = """
    as_of_date day first_day last_day month position rule_name
    difference dimension is_unmeasured merchant_id metric share status value weight
    attributed_to cause detail seen_at usage_month what_changed
    format group_by label measure months period show_resources
"""
_ENDINGS = ("_usd", "_rule", "_json", "_position", "_part")
_MEANT = {"env": "env", "environment": "env", "app": "app", "application": "app"}


def problem_with(name: str) -> str | None:
    """Why a key of `[taxonomy]` cannot name a dimension, if it cannot."""
    if meant := _misspelt(name.lower()):
        return f"unknown key `{name}`. Did you mean `{meant}`? A dimension of your own needs a name less like it"
    if not _SHAPE.fullmatch(name) or len(name) > _LONGEST:
        cause = f"use up to {_LONGEST} lower-case letters, digits and single underscores, and start with a letter"
    elif name in _SQL_WORDS.split():
        cause = f"it is a keyword of SQL. Choose another name, such as `cost_{name}`"
    elif name in FACT_COLUMNS or name in _TAKEN.split():
        cause = f"a column or an option has that name already. Choose another, such as `our_{name}`"
    elif name.endswith(_ENDINGS):
        cause = f"names that end in `_{name.rpartition('_')[2]}` are kept for other columns"
    else:
        return None
    return f"`{name}` cannot name a dimension: {cause}"


def _misspelt(name: str) -> str | None:
    """`envs` or `aap` would otherwise become a column, and leave the values of env or app unchecked."""
    for word, meant in _MEANT.items():
        if set(name) == set(word) or SequenceMatcher(None, name, word).ratio() >= (0.8 if word == meant else 0.85):
            return meant
    return None
