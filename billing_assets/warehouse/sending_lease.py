"""The turn to send alerts, on BigQuery: a lease like the warehouse's, on a table of its own."""

from billing_assets.tables.schema import Table
from billing_assets.warehouse.bigquery_lease import LEASE_TABLE
from billing_assets.warehouse.bigquery_store import BigQueryWarehouse


class SendersWarehouse(BigQueryWarehouse):
    """Taking a turn on this leaves the warehouse's own lease free."""

    def table_id(self, table: Table | str) -> str:
        return super().table_id("ops._send_lease" if table == LEASE_TABLE else table)
