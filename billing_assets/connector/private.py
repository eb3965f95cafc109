"""Private sources: the classes that the user's Python file lists in `SOURCES`."""

import inspect
import re
from collections.abc import Sequence
from datetime import timedelta
from functools import cache

from billing_assets.config.extensions import import_python
from billing_assets.config.settings import Settings
from billing_assets.connector.delivery import Delivery
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.days import Window
from billing_assets.core.errors import ExtensionError, SourceError
from billing_assets.warehouse.tables.schema import Table, raw_table

_NAME = re.compile(r"[a-z][a-z0-9_]{0,62}")


def private_types(settings: Settings, built_in: Sequence[type[Source]]) -> dict[str, type[Source]]:
    listed = getattr(import_python(settings), "SOURCES", ())
    at = f"{settings.extensions.python}: SOURCES"
    if not isinstance(listed, list | tuple) or not all(isinstance(k, type) and issubclass(k, Source) for k in listed):
        raise ExtensionError(f"{at} must be a list of classes that derive from Source.")
    for position, kind in enumerate(listed):
        if flaw := _flaw(kind, [*built_in, *listed[:position]]):
            raise ExtensionError(f"{at}: {kind.__name__} {flaw}.")
    return {kind.type: kind for kind in listed}


def _flaw(kind: type[Source], others: Sequence[type[Source]]) -> str | None:
    """Checked on loading, since the planner and reports rely on these attributes for every source."""
    if inspect.isabstract(kind):
        return f"must define {' and '.join(sorted(kind.__abstractmethods__))}"
    if not isinstance(getattr(kind, "type", None), str) or not _NAME.fullmatch(kind.type):
        return "must set `type` to a name in lower-case letters, digits and _"
    if not isinstance(getattr(kind, "lag", None), timedelta):
        return "must set `lag` to a timedelta"
    if not isinstance(getattr(kind, "vendor", 0), str | None) or kind.role != "cost":
        return 'must set `vendor` to a name, and leave `role` as "cost"'
    tables = getattr(kind, "raw_tables", None)
    if not tables or not isinstance(tables, tuple | list) or not all(map(_is_raw_table, tables)):
        return "must set `raw_tables` to a tuple of raw_table(...), with names in lower-case letters, digits and _"
    taken = [name for other in others for name in (other.type, *(table.name for table in other.raw_tables))]
    for name in (kind.type, *(table.name for table in tables)):
        if name in taken:
            return f"uses the name `{name}`, which is taken"
        taken.append(name)
    return None


def _is_raw_table(table: object) -> bool:
    if not isinstance(table, Table) or table.dataset != "billing_raw":
        return False
    return all(_NAME.fullmatch(name) for name in (table.name.partition(".")[2], *table.columns))


class UnloadedSource(Source):
    """Takes the place of a private source whose code is broken. It fails as a dead vendor does, so days go missing."""

    lag = timedelta(0)

    cause: str
    configured_at: str
    """Keeps two of them from looking like twins."""

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        raise SourceError(self.cause)

    def probe(self, context: FetchContext) -> str:
        raise SourceError(self.cause)


@cache
def unloaded_source(type_name: str) -> type[Source]:
    name = re.sub(r"[^a-z0-9_]", "_", type_name.lower())
    name = name if name == type_name else f"unknown_{name}"

    class Unloaded(UnloadedSource):
        type = name
        raw_tables = (raw_table(f"{name}_not_loaded", "Stands for the tables of a source that cannot be loaded.", {}),)

    return Unloaded
