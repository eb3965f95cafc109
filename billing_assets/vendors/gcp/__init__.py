"""Google Cloud: the Cloud Billing export, from its BigQuery table or from files of it."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from billing_assets.config.section import BigQueryTable, Text
from billing_assets.connector.delivery import Delivery
from billing_assets.connector.exports.layout import ExportSource
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.vendors.gcp.columns import LAYOUT, ROWS

if TYPE_CHECKING:
    from billing_assets.vendors.gcp.live import LiveExport


class Gcp(ExportSource):
    type = "gcp"
    vendor = "gcp"
    raw_tables = (ROWS,)
    lag = timedelta(hours=36)

    table: BigQueryTable | None = None
    path: Text | None = None
    partition_column: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    """For a view or a copy of the export, which has no `_PARTITIONTIME`."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.table is None) == (self.path is None):
            raise ValueError("set either `table`, the export in BigQuery, or `path`, files of it")
        return self

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        if self.path:
            from billing_assets.connector.exports.deliver import deliver

            return deliver(self, LAYOUT, self.path, window, context)
        return self._live(context).fetch(window)

    def probe(self, context: FetchContext) -> str:
        if self.path:
            from billing_assets.connector.exports.deliver import probe

            return probe(self, LAYOUT, self.path, context)
        return self._live(context).probe()

    def _live(self, context: FetchContext) -> "LiveExport":
        from billing_assets.vendors.gcp.live import LiveExport

        return LiveExport(self, str(self.table), self.partition_column, context)


SOURCE = Gcp
