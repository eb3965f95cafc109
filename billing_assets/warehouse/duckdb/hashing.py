"""A hash that can stand for a row.

DuckDB's own mixes text eight bytes at a time, and only upwards. So names that differ only at the end of such blocks
often hash alike, as `acme-eu3-prod-00` and `acme-eu8-prod-07` do. Each text is therefore hashed a second time, half a
block along. MD5 would take ten times as long.
"""

from collections.abc import Iterable, Sequence

from billing_assets.warehouse.tables.schema import Table


def hash_of(texts: Sequence[str], others: Iterable[str] = ()) -> str:
    """SQL, from that of some texts and of values of other types."""
    shifted = (f"'....' || ({text})" for text in texts)
    return f"hash({', '.join([*texts, *shifted, *others])})"


def hash_of_columns(table: Table, names: Sequence[str]) -> str:
    texts = [name for name in names if table.columns[name] == "string"]
    return hash_of(texts, (name for name in names if name not in texts))
