"""`billing run`, with the fault named on the command line. Deaths are by SIGKILL, so nothing cleans up."""

import os
import resource
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path
from threading import Thread, Timer

from billing_assets.cli.main import main
from billing_assets.warehouse.duckdb.store import DuckDbWarehouse


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_before_writing(table_name):
    append = DuckDbWarehouse.append

    def faulty(self, table, rows):
        if table.name == table_name and rows:
            die()
        append(self, table, rows)

    DuckDbWarehouse.append = faulty


def mid_append():
    def faulty(self, table, select):
        self.connection.execute(f"begin; insert into {table.name} {select.sql}")
        die()

    DuckDbWarehouse.append_select = faulty


def mid_dbt():
    # dbt writes a model's SQL just before it runs it, by which time the facts are replaced and the marts are not.
    # The path is found first: the run empties this folder, which would break a search that is under way.
    [model] = Path(".billing/dbt/last-build/run").rglob("daily_cost_detail.sql")
    model.unlink()

    def watch():
        while not model.exists():
            time.sleep(0.005)
        die()

    Thread(target=watch, daemon=True).start()


def interrupted_mid_query():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell has its background jobs ignore it.
    append_select, slow = DuckDbWarehouse.append_select, "select sum(hash(range)) from range(500000000)"

    def faulty(self, table, select):
        Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        append_select(self, table, replace(select, sql=f"from ({select.sql}) where ({slow}) > 0"))

    DuckDbWarehouse.append_select = faulty


def terminated():
    DuckDbWarehouse.append_select = lambda *arguments: signal.raise_signal(signal.SIGTERM)


def full_disk():
    # No file may grow past this from the moment that raw rows are written.
    append_select = DuckDbWarehouse.append_select

    def faulty(self, table, select):
        resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))
        append_select(self, table, select)

    DuckDbWarehouse.append_select = faulty


FAULTS = {
    "none": lambda: None,
    "mid_append": mid_append,
    "before_ledger": lambda: die_before_writing("ops.load_ledger"),
    "mid_dbt": mid_dbt,
    "before_checks": lambda: die_before_writing("ops.data_freshness"),
    "after_sending": lambda: die_before_writing("ops.notification_log"),
    "interrupted_mid_query": interrupted_mid_query,
    "terminated": terminated,
    "full_disk": full_disk,
}

FAULTS[sys.argv[1]]()
sys.argv[1:] = ["run"]
main()
