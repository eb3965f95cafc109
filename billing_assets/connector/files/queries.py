"""Queries of one Parquet file each, kept so that those alike can share a scan.

DuckDB stores each branch of a `union all` in row groups of its own, and then writes half of the table again to
merge them. One scan of all the files has no such seams, and is planned once.
"""

import glob
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from uuid import uuid4

from billing_assets.warehouse.dialect import DUCKDB

_MARK = uuid4().hex  # random, so that no name in a file can pass for a gap


def gap(name: str) -> str:
    """Stands for one of a query's constants. The rows at that place must have the column `file_index`."""
    return f"{_MARK}{name}{_MARK}"


SCAN = gap("scan")
LOOKUP = gap("lookup")
PATHS = gap("paths")
PARQUET_SCAN = f"read_parquet({PATHS}, hive_partitioning = false, binary_as_string = true)"
FILE_NUMBER = gap("file_index")
FILE_INDEX = f"{FILE_NUMBER} as file_index"
"""To select from `SCAN`. It keeps DuckDB's name, so that a gap works in that select as well as in those around it."""


@dataclass(frozen=True)
class FileQuery:
    template: str
    """It must treat each row by itself."""
    path: Path | None = None
    """What `SCAN` reads, if the template has that."""
    schema: str = ""
    """Tells apart the files that one scan cannot read together."""
    constants: tuple[tuple[str, str], ...] = ()
    """The name of each gap, and a SQL literal for it."""
    lookup: Path | None = None
    """What `LOOKUP` reads, if the template has that. Its rows' `file_index` is that of `path`."""

    @property
    def sql(self) -> str:
        return _filled([self])

    def within(self, outer: Callable[[str], str], **constants: str) -> Self:
        return replace(self, template=outer(self.template), constants=(*self.constants, *constants.items()))


def shared_scans(queries: Iterable[FileQuery]) -> list[str]:
    alike = defaultdict(list)
    for query in dict.fromkeys(queries):
        alike[query.template, query.schema].append(query)
    return [_filled(each) for each in alike.values()]


def by_member(literals: Sequence[str]) -> str:
    """SQL for each row's own value, where `member` numbers the files that were read as one."""
    return _one_of(literals, "member")


def _one_of(literals: Sequence[str], number: str) -> str:
    return literals[0] if len(set(literals)) == 1 else f"[{', '.join(literals)}][{number}::bigint + 1]"


def path_literal(path: Path) -> str:
    """DuckDB would take brackets and stars in a name for a pattern."""
    return DUCKDB.text(glob.escape(str(path)))


def path_list(paths: Iterable[Path]) -> str:
    return f"[{', '.join(map(path_literal, paths))}]"


def read_parquet(*paths: Path) -> str:
    return PARQUET_SCAN.replace(PATHS, path_list(paths))


def _filled(alike: Sequence[FileQuery]) -> str:
    values = {
        "scan": read_parquet(*(each.path for each in alike if each.path)),
        "lookup": read_parquet(*(each.lookup for each in alike if each.lookup)),
        "file_index": "file_index" if alike[1:] else "0",
    }
    for position, (name, _) in enumerate(alike[0].constants):
        values[name] = _one_of([each.constants[position][1] for each in alike], "file_index")
    pieces = alike[0].template.split(_MARK)
    pieces[1::2] = [values[name] for name in pieces[1::2]]
    return "".join(pieces)
