"""Taking turns on BigQuery, where runs share no disk.

Creating a table is atomic and free, so the lease is an empty table. Its holder keeps pushing the
expiry forward; when the holder dies, the table expires and the next run goes ahead.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread
from uuid import uuid4

from google.api_core.exceptions import Conflict, GoogleAPIError, NotFound
from google.cloud import bigquery

from billing_assets.errors import WarehouseError
from billing_assets.warehouse.bigquery_reader import RETRY, explained
from billing_assets.warehouse.bigquery_store import BigQueryWarehouse
from billing_assets.window import utc_now

log = logging.getLogger(__name__)

LEASE_TABLE = "ops._run_lease"
LEASE = timedelta(minutes=5)
_RENEW_SECONDS = 60
_POLL_SECONDS = 3


@contextmanager
def take_turn(warehouse: BigQueryWarehouse, patience_seconds: float) -> Iterator[BigQueryWarehouse]:
    client = warehouse.client
    lease = bigquery.Table(warehouse.table_id(LEASE_TABLE), [bigquery.SchemaField("unused", "BOOL")])
    lease.description = f"Held by run {uuid4().hex}"
    warehouse.create_dataset("ops")
    with explained(warehouse.settings):
        _wait_for(client, lease, patience_seconds)
    done = Event()
    Thread(target=_renew, args=(client, lease, done), daemon=True).start()
    try:
        yield warehouse
    finally:
        done.set()
        with explained(warehouse.settings):
            if not _is_ours(_holder(client, lease), lease):
                raise WarehouseError("This run lost its turn on the warehouse to another. Run it again.")
            client.delete_table(lease, not_found_ok=True, retry=RETRY)


def _wait_for(client: bigquery.Client, lease: bigquery.Table, patience_seconds: float) -> None:
    for attempt in range(int(patience_seconds / _POLL_SECONDS) + 1):
        lease.expires = utc_now() + LEASE
        try:
            client.create_table(lease, retry=RETRY)
            return
        except Conflict:
            holder = _holder(client, lease)
        # A retried request conflicts with the table that its own first attempt made.
        if _is_ours(holder, lease):
            return
        if holder and holder.expires and holder.expires < utc_now():
            client.delete_table(lease, not_found_ok=True, retry=RETRY)
        elif attempt == 0:
            log.info("Waiting for another run to finish with the warehouse")
        time.sleep(_POLL_SECONDS)
    raise WarehouseError("Another run still holds the warehouse. Try again when it ends.")


def _holder(client: bigquery.Client, lease: bigquery.Table) -> bigquery.Table | None:
    try:
        return client.get_table(lease, retry=RETRY)
    except NotFound:
        return None


def _is_ours(holder: bigquery.Table | None, lease: bigquery.Table) -> bool:
    return holder is not None and holder.description == lease.description


def _renew(client: bigquery.Client, lease: bigquery.Table, done: Event) -> None:
    while not done.wait(_RENEW_SECONDS):
        lease.expires = utc_now() + LEASE
        try:
            client.update_table(lease, ["expires"], retry=RETRY)
        except (GoogleAPIError, OSError) as error:
            log.warning("Could not renew the warehouse lease: %s", error)
