"""What a source asks of a file, and the settings that say how the file spells its values."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Literal

from billing_assets.config.section import Section
from billing_assets.warehouse.tables.schema import ColumnType

Kind = Literal["string", "int64", "numeric", "bool", "timestamp", "json", "labels", "credits"]
"""`json` is any JSON as text. `labels` is a flat JSON object, also from a list of keys and values.
`credits` is Google's list of them, as records."""

_PUNCTUATION = re.compile(r"[\W_]+")


class FileFormat(Section):
    """Keys of every source that reads files. They are needed only where a file is ambiguous."""

    writes_month_first: ClassVar[bool] = False
    """The vendor does, so `4/1/25` is in April unless the file or `date_order` shows otherwise."""
    has_private_cells: ClassVar[bool] = False
    """Errors are stored and sent on, so they quote none: any cell may be in the wrong column, or taken for a header."""

    date_order: Literal["dmy", "mdy"] | None = None
    decimal_mark: Literal[".", ","] | None = None


@dataclass(frozen=True)
class Column:
    kind: Kind
    name: str
    """As the file has it, whatever the case and punctuation. `a.b` is also field `b` of a record or of JSON."""
    aliases: tuple[str, ...] = ()
    """Tried in order where the file has no column `name`, or a row has no value in it."""
    required: bool = False
    """The file must have the column, and every row a value."""
    may_be_empty: bool = False
    """Lets a row of a required column have no value."""

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    @property
    def stored_as(self) -> ColumnType:
        return "string" if self.kind == "json" or self.kind == "labels" or self.kind == "credits" else self.kind

    @property
    def stored(self) -> tuple[ColumnType, str]:
        """Its type and description in a raw table."""
        form = {"json": ", as JSON", "credits": ", as JSON", "labels": ", as a flat JSON object"}.get(self.kind, "")
        return self.stored_as, f"The export's {' or '.join(f'`{name}`' for name in self.names)}{form}."


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """`BilledCost`, `billed_cost` and ` Billed Cost` are one name."""
    return _PUNCTUATION.sub("", name).casefold()


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
