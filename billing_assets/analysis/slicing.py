"""SQL for grouping and filtering cost by a dimension or by `label:KEY`. Keys and values stay text."""

import re
from collections.abc import Iterable, Mapping

from billing_assets.core.cost_model import LABEL_COLUMNS, label_key, smallest_table
from billing_assets.core.cost_model import NONE as NONE
from billing_assets.core.errors import SettingsError
from billing_assets.warehouse.dialect import Dialect

# What a JSON path cannot quote on both engines. DuckDB takes a lone `*` for every key.
_UNQUOTABLE = re.compile(r'["\\\x00-\x1f]|^\*$')
_LONGEST_KEY = 512


def is_usable_key(key: str) -> bool:
    return 0 < len(key) <= _LONGEST_KEY and not _UNQUOTABLE.search(key)


def value_sql(dialect: Dialect, name: str) -> str:
    """`name` is a column that the caller has checked, or a label. A resource's label goes before its project's."""
    key = label_key(name)
    if key is None:
        return name
    if not is_usable_key(key):
        raise SettingsError(
            f"Write a label as label:KEY, with a key of up to {_LONGEST_KEY} characters and no double quote, "
            "backslash or wildcard."
        )
    values = (f"nullif({dialect.json_text(column, key)}, '')" for column in LABEL_COLUMNS)
    return f"coalesce({', '.join(values)})"


def filter_sql(dialect: Dialect, filters: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """A condition for each filter, and the parameters that they name."""
    conditions, parameters = [], {}
    for position, (name, value) in enumerate(filters.items()):
        own, parameter = value_sql(dialect, name), f"filter_{position}"
        own = f"coalesce({own}, '{NONE}')" if value == NONE else own
        conditions.append(f"{own} = @{parameter}")
        parameters[parameter] = value
    return conditions, parameters


def mart_with(names: Iterable[str]) -> str:
    return smallest_table(LABEL_COLUMNS[0] if label_key(name) else name for name in names)
