"""Making one reply from one look at the warehouse. This runs in a worker."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.project import Project
from billing_assets.reports.activity import last_built_at
from billing_assets.reports.report import Section
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.remembering import RememberingReader, row_cache
from billing_assets.web.questions import Question

_LONGEST_FILE_NAME = 160


@dataclass(frozen=True)
class Reading:
    """One look at the warehouse. Everything in a reply comes from the same one."""

    reader: Reader
    project: Project
    window: Window
    built_at: datetime
    read_at: datetime

    @property
    def basis(self) -> tuple[Reader, Project, Window]:
        """What every report is built from."""
        return self.reader, self.project, self.window

    def csv(
        self, tables: Mapping[str, Section], name: str | None, describe: Callable[[str], Iterable[object]] | None = None
    ) -> "Reply":
        """`describe` gives the words of a table's file name."""
        if name and name not in tables:
            raise SettingsError(f"table: use one of {', '.join(tables)}.")
        name = name or next(iter(tables))
        section = tables[name]
        words = describe(name) if describe else (section.key, self.window.last)
        file = _file_name(["sample", *words] if self.project.settings.demo else words)
        return Reply(section.csv().encode(), "text/csv", {"Content-Disposition": f'attachment; filename="{file}"'})


@dataclass(frozen=True)
class Reply:
    body: bytes
    media_type: str
    headers: Mapping[str, str] | None = None


def _file_name(words: Iterable[object]) -> str:
    """Safe in a header and on any disk. Where that loses something, a hash keeps two names apart."""
    whole = "-".join(map(str, words)).replace(" ", "_")
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", whole)[:_LONGEST_FILE_NAME]
    return f"{name}.csv" if name == whole else f"{name}-{sha256(whole.encode()).hexdigest()[:6]}.csv"


_published_rows = row_cache()


def read_reply(question: Question, make: Callable[[Reading], Reply], project: Project, *, is_crowded: bool) -> Reply:
    window = question.window(project.history)
    # On DuckDB a statement names files that never change, so its rows hold for good. On BigQuery they hold
    # for one reply only: costs from before a run, beside statuses from after it, would pass for complete.
    rows = _published_rows if project.dialect.engine == "duckdb" else row_cache()
    with project.reader(is_crowded=is_crowded) as source:
        reader = RememberingReader(source, rows)
        return make(Reading(reader, project, window, last_built_at(reader), project.clock()))
