"""The lock to send alerts, on BigQuery: a lease like the warehouse's, on a table of its own."""

from billing_assets.warehouse.bigquery.lease import LEASE_TABLE
from billing_assets.warehouse.bigquery.store import BigQueryWarehouse
from billing_assets.warehouse.tables.schema import Table


class SendersWarehouse(BigQueryWarehouse):
    """Locking this leaves the warehouse's own lease free."""

    def table_id(self, table: Table | str) -> str:
        return super().table_id("ops._send_lease" if table == LEASE_TABLE else table)
