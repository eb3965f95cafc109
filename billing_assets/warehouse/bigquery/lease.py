"""The warehouse's lock on BigQuery: a lease, since runs there share no disk.

Creating a table is atomic and free, so the lease is an empty table. Its holder keeps pushing the
expiry forward; when the holder dies, the table expires and the next run goes ahead.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import count
from threading import Event, Thread
from uuid import uuid4

from google.api_core.exceptions import Conflict, GoogleAPIError, NotFound
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery

from billing_assets.core.days import utc_now
from billing_assets.core.errors import WarehouseError
from billing_assets.warehouse.bigquery.reader import explained
from billing_assets.warehouse.bigquery.store import BigQueryWarehouse
from billing_assets.warehouse.bigquery.submit import PATIENCE
from billing_assets.warehouse.tables.runs import BUILT_DAYS

log = logging.getLogger(__name__)

LEASE_TABLE = "ops._run_lease"
LEASE = timedelta(minutes=5)
_RENEW_SECONDS = 60
_POLL_SECONDS = 3


class TurnLostError(WarehouseError):
    def __init__(self) -> None:
        super().__init__("This run stalled and lost its lease on the warehouse, so it stopped writing. Run it again.")


@contextmanager
def hold_lock(warehouse: BigQueryWarehouse, patience_seconds: float) -> Iterator[BigQueryWarehouse]:
    warehouse.create_dataset("ops")
    try:
        with _Lease(warehouse).held(patience_seconds):
            yield warehouse
    except TurnLostError:
        # dbt cannot be stopped in mid-statement, so it may have written over what another run built.
        if warehouse.was_lent:
            with _Lease(warehouse).held(patience_seconds):
                warehouse.query(f"delete from {warehouse.table(BUILT_DAYS)} where true")
        raise


class _Lease:
    def __init__(self, warehouse: BigQueryWarehouse) -> None:
        self._warehouse = warehouse
        self._client = warehouse.client
        self._table_id = warehouse.table_id(LEASE_TABLE)
        self._description = f"Held by run {uuid4().hex}"

    @contextmanager
    def held(self, patience_seconds: float) -> Iterator[None]:
        with explained(self._warehouse.settings):
            self._wait(patience_seconds)
        self._warehouse.confirm_lease = self._confirm
        done = Event()
        Thread(target=self._renew, args=(done,), daemon=True).start()
        try:
            yield
        finally:
            done.set()
            self._release()

    def _wait(self, patience_seconds: float) -> None:
        give_up_at = time.monotonic() + patience_seconds
        for attempt in count():
            # Creating counts towards the table's five updates in ten seconds, so those who wait only look.
            holder = self._holder() or self._claim()
            if self._is_ours(holder):
                return
            if time.monotonic() > give_up_at:
                break
            if holder and holder.expires and holder.expires < utc_now():
                self._client.delete_table(self._table_id, not_found_ok=True, **PATIENCE)
            elif attempt == 0:
                log.info("Waiting for another run to finish with the warehouse")
            time.sleep(_POLL_SECONDS)
        raise WarehouseError("Another run still holds the warehouse. Try again when it ends.")

    def _claim(self) -> bigquery.Table | None:
        lease = bigquery.Table(self._table_id, [bigquery.SchemaField("unused", "BOOL")])
        lease.description = self._description
        lease.expires = utc_now() + LEASE
        try:
            return self._client.create_table(lease, **PATIENCE)
        except Conflict:
            # It may still be ours: a retried request conflicts with the table that its first attempt made.
            return self._holder()

    def _holder(self) -> bigquery.Table | None:
        try:
            return self._client.get_table(self._table_id, **PATIENCE)
        except NotFound:
            return None

    def _is_ours(self, holder: bigquery.Table | None) -> bool:
        return holder is not None and holder.description == self._description

    def _confirm(self) -> None:
        with explained(self._warehouse.settings):
            if not self._is_ours(self._holder()):
                raise TurnLostError

    def _renew(self, done: Event) -> None:
        while not done.wait(_RENEW_SECONDS):
            try:
                holder = self._holder()
                if holder is None or not self._is_ours(holder):
                    return
                holder.expires = utc_now() + LEASE
                self._client.update_table(holder, ["expires"], **PATIENCE)
            except (GoogleAPIError, GoogleAuthError, OSError) as error:
                log.warning("Could not renew the warehouse lease: %s", error)

    def _release(self) -> None:
        try:
            if self._is_ours(self._holder()):
                # Not retried: had the first attempt worked, a second could delete the next run's lease.
                self._client.delete_table(self._table_id, not_found_ok=True, retry=None)  # type: ignore[arg-type]
        except (GoogleAPIError, GoogleAuthError, OSError) as error:
            log.warning("Could not give up the warehouse lease, which will expire by itself: %s", error)
