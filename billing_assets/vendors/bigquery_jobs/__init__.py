"""BigQuery's job history, from INFORMATION_SCHEMA.JOBS or from exported rows of it."""

from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from itertools import product, takewhile
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from billing_assets.config.section import Text
from billing_assets.connector.buckets.address import is_url
from billing_assets.connector.delivery import Delivery
from billing_assets.connector.files.columns import FileFormat
from billing_assets.connector.registry import configured_sources
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SourceError
from billing_assets.vendors.bigquery_jobs.tables import LAYOUTS, RUNS, VENDOR

HISTORY_DAYS = 180

ProjectId = Annotated[str, Field(pattern=r"^([a-z0-9.-]+:)?[a-z0-9-]+$")]
Region = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z0-9-]+$")]
LabelKey = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,62}$")]
Place = tuple[str, str]
"""A project and a region."""


class BigQueryJobs(Source, FileFormat):
    type = "bigquery_jobs"
    raw_tables = (RUNS, LAYOUTS)
    vendor = VENDOR
    role = "queries"
    lag = timedelta(hours=6)  # a day also stays open while it has an unfinished job
    has_private_cells = True

    projects: tuple[ProjectId, ...] = ()
    regions: tuple[Region, ...] = ()
    path: Text | None = None
    layout_path: Text | None = None
    usd_per_tib: Annotated[Decimal, Field(gt=0, le=1000, decimal_places=6)] = Decimal("6.25")
    owner_labels: tuple[LabelKey, ...] = ("owner", "team", "app")
    alert_min_usd_per_day: Annotated[Decimal, Field(gt=0, lt=10**9)] = Decimal(5)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if not (self.projects and self.regions) if self.path is None else self.projects or self.regions:
            raise ValueError('set either `projects` and `regions`, such as ["acme-prod"] and ["us"], or `path`')
        return self

    @property
    def places(self) -> list[Place]:
        return sorted(set(product(self.projects, (region.removeprefix("region-") for region in self.regions))))

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        from billing_assets.vendors.bigquery_jobs.fetching import fetch

        self._refuse_second_reading(context)
        return fetch(self, window, context)

    def probe(self, context: FetchContext) -> str:
        from billing_assets.vendors.bigquery_jobs import exported, live

        found = exported.probe(self.path, context) if self.path else live.probe(self, context)
        # A run only notes that it cannot read the layout, so this is where a missing permission fails.
        if self.layout_path and is_url(self.layout_path):
            found = f"{found.rstrip('.')}; layout: {exported.probe(self.layout_path, context)}"
        return found

    def reread_from(self, today: date) -> date:
        """A finished job never changes, so only days that are not final are read again from BigQuery."""
        return date.min if self.path else today

    def history_start(self, today: date) -> date:
        return date.min if self.path else today - (HISTORY_DAYS - 1) * DAY

    def build_inputs(self) -> Mapping[str, Any]:
        return {"usd_per_tib": self.usd_per_tib, "reads_files": self.path is not None}

    def _refuse_second_reading(self, context: FetchContext) -> None:
        days = self.lifetime(context.settings.start_date, context.today)
        for other in takewhile(lambda each: each.name != self.name, configured_sources(context.settings)):
            if isinstance(other, BigQueryJobs) and days & other.lifetime(days.start, context.today):
                is_shared = set(self.places) & set(other.places)
                if is_shared or (self.path and self.path == other.path):
                    raise SourceError(f"sources.{other.name} reads the same jobs, which would count twice. Narrow one.")


SOURCE = BigQueryJobs
