"""A query's shape: its text without literals or comments, worked out in SQL on either engine.

Only the lexical rules are used, so the text need not parse. `marked` runs once for each job, and is the
one pass that removes anything private. `tidied` runs once for each distinct result of it.
"""

import re
from functools import reduce

from billing_assets.warehouse.dialect import Dialect

LONGEST_TEXT = 50_000

_KEPT = (
    r"(`(?:[^`\\\n]|\\.)*`)",
    r"(\b[A-Za-z]\w*(?:-\w+)+\.[A-Za-z_]\w*\.)",  # an unquoted project id, whose digits are no literal
)
# A comment keeps its opener for now, which is how `tidied` tells it from a literal.
_COMMENTS = (r"(--|#|//)[^\n\r]*", r"(/\*).*?(?:\*/|$)")
# A string that is never closed runs to the end of the text.
_STRINGS = tuple(
    rf"(?:\b[rRbB]{{1,2}})?{pattern}"
    for quote in "'\""
    for pattern in (
        rf"{quote * 3}(?:[^\\]|\\.)*?(?:{quote * 3}|\\?$)",
        rf"{quote}(?:[^{quote}\\]|\\.)*(?:{quote}|\\?$)",
    )
)
_NUMBERS = (r"\b\d+\.\d*(?:[eE][+-]?\d+)?", r"\b\d+[eE][+-]\d+", r"\b\d\w*", r"\B\.\d+(?:[eE][+-]?\d+)?")
_TOKENS = "(?s)" + "|".join((*_KEPT, *_COMMENTS, *_STRINGS, *_NUMBERS))

# Date shards and temporary tables get a new name each time.
_SERIALS = (
    r"[0-9a-f]{32,}",
    r"[0-9a-f]{8}(?:[_-][0-9a-f]{4}){3}[_-][0-9a-f]{12}",
    r"20\d\d[_-]\d\d[_-]\d\d(?:[_T-]\d+)*",
    r"\d{8,}",
)
_SERIAL_NAMES = (
    (r"_script[0-9a-f]{20,}", "_script"),
    (rf"([A-Za-z_])(?:{'|'.join(_SERIALS)})\b", r"\1N"),
)
_TIDYING = (
    (r"([`.])\?", r"\1"),
    (r"(?:--|#|//|/\*)\?", " "),
    (r"\s+", " "),
    (r"([(,=<>\[] ?)-\?", r"\1?"),
    (r"\?+", "?"),
    # Lists and rows of values come in any length.
    (r"(?i)(\bin ?\(|\[) ?((?:[a-z]+ )?\?)(?: ?, ?(?:[a-z]+ )?\?)* ?([)\]])", r"\1\2\3"),
    (r"(\([?, ]+\))(?: ?, ?\([?, ]+\))+", r"\1"),
    *_SERIAL_NAMES,
    (r"^ |[ ;]+$", ""),
)
_DBT_NODE = r'"node_id": ?"((?:model|snapshot|seed|test|unit_test|operation)\.[\w.-]{1,200})"'


def marked(dialect: Dialect, text: str) -> str:
    """Puts `?` in place of each literal, and after each quoted name and comment opener."""
    return _replace(dialect, text, (_TOKENS, r"\1\2\3\4?"))


def tidied(dialect: Dialect, marked_text: str) -> str:
    return _replace(dialect, marked_text, *_TIDYING)


def without_serials(dialect: Dialect, names: str) -> str:
    return _replace(dialect, names, *_SERIAL_NAMES)


def with_todays_names(stored: str) -> str:
    """Tables that release 0.1 stored, which folded fewer kinds of name."""
    return reduce(lambda names, step: re.sub(*step, names), _SERIAL_NAMES, stored)


def shape_id(dialect: Dialect, text: str) -> str:
    """The same on both engines, whatever the text's case and spacing."""
    digest = f"md5(replace(lower({text}), ' ', ''))"
    return f"substr({digest if dialect.engine == 'duckdb' else f'to_hex({digest})'}, 1, 12)"


def shortened(text: str) -> str:
    """The open bracket keeps a cut text from parsing as some other query."""
    return f"if(length({text}) > {LONGEST_TEXT}, concat(substr({text}, 1, {LONGEST_TEXT}), ' (...'), {text})"


def dbt_node(dialect: Dialect, text: str) -> str:
    """The one thing that is read from a comment."""
    group = ", 1" if dialect.engine == "duckdb" else ""
    found = f"regexp_extract({text}, {dialect.text(_DBT_NODE)}{group})"
    return f"case when strpos({text}, 'node_id') > 0 then nullif({found}, '') end"


def _replace(dialect: Dialect, text: str, *steps: tuple[str, str]) -> str:
    everywhere = ", 'g'" if dialect.engine == "duckdb" else ""
    for pattern, replacement in steps:
        text = f"regexp_replace({text}, {dialect.text(pattern)}, {dialect.text(replacement)}{everywhere})"
    return text
