"""Bringing stored data up from one format version to the next. Each needs no source, and is safe to repeat."""

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from billing_assets.core.days import DAY, Window, midnight
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Row, Warehouse
from billing_assets.warehouse.tables.alerts import JUDGED_RULES
from billing_assets.warehouse.tables.loads import LOAD_LEDGER, SOURCE_MEMOS
from billing_assets.warehouse.tables.runs import BUILT_DAYS
from billing_assets.warehouse.tables.schema import ColumnType

_FOCUS = "billing_raw.focus_cost_and_usage_raw"
_NEW_FOCUS_COLUMNS: Mapping[str, ColumnType] = {
    "cost_in_usd": "numeric",
    "charge_frequency": "string",
    "line_reference": "string",
    "effective_cost_in_usd": "numeric",
    "credits": "string",
    "project_labels": "string",
}
_NEW_COLUMNS: Mapping[str, Mapping[str, ColumnType]] = {
    _FOCUS: _NEW_FOCUS_COLUMNS,
    LOAD_LEDGER.name: {"prepaid_until": "date"},
    "ops.alert_outbox": {"about": "string", "layout": "string"},
    "ops.cost_anomalies": {"service": "string", "app": "string"},
    "ops.incident_acceptances": {"service": "string", "app": "string"},
    "ops.incidents": dict.fromkeys(
        ("service", "app", "about", "queries", "first_key", "rules_hash", "quiet_reason", "mute_reason"), "string"
    ),
}


def _from_version_1(warehouse: Warehouse) -> None:
    for table, columns in _NEW_COLUMNS.items():
        for name, kind in columns.items():
            column = f"{name} {warehouse.dialect.type(kind)}"
            warehouse.query(f"alter table {warehouse.table(table)} add column if not exists {column}")
    _unprove_awaited_days(warehouse)
    _mark_prepayments(warehouse)
    _mark_last_check(warehouse)
    memos = warehouse.query(
        f"select source, sequence, memo, saved_at from {warehouse.table(SOURCE_MEMOS)} where true "
        "qualify row_number() over (partition by source order by sequence desc) = 1"
    )
    rows = [
        row | {"sequence": row["sequence"] + 1, "memo": json.dumps(_export_memo(memo))}
        for row in memos
        if "accounts" in (memo := json.loads(row["memo"]))
    ]
    warehouse.append(SOURCE_MEMOS, rows)


def _mark_last_check(warehouse: Warehouse) -> None:
    """Version 1 judged no service or app. To judge them shows old cost in a new way, as new rules do."""
    [last] = warehouse.query(
        f"select max(built_at) as checked_at from {warehouse.table(BUILT_DAYS)} where track = 'checked costs'"
    )
    if last["checked_at"]:
        warehouse.append(JUDGED_RULES, [{"rules_hash": "", "checked_on": last["checked_at"].date(), "sequence": 0}])


def _focus_loads(warehouse: Warehouse) -> list[Row]:
    return warehouse.query(
        f"select {', '.join(LOAD_LEDGER.columns)} from {warehouse.table(LOAD_LEDGER)} "
        "where raw_table = 'focus_cost_and_usage_raw' "
        "qualify row_number() over (partition by source, usage_date, scope order by sequence desc) = 1"
    )


def _mark_prepayments(warehouse: Warehouse) -> None:
    """Version 1 stored each row's period and amortized cost, but its ledger did not say how far a load reaches."""
    loads = {
        (load["source"], load["usage_date"], load["scope"], load["load_id"]): load for load in _focus_loads(warehouse)
    }
    if not loads:
        return
    keys = "source, usage_date, scope, load_id"
    long_rows = warehouse.query(
        f"select distinct {keys}, usage_start, usage_end, charge_category from {warehouse.table(_FOCUS)} "
        f"where {within('usage_date', Window.spanning(key[1] for key in loads))} "
        "and coalesce(effective_cost, cost) != 0 and usage_end >= usage_start + interval 36 hour"
    )
    ends: dict[tuple[Any, ...], date] = {}
    for row in long_rows:
        key = row["source"], row["usage_date"], row["scope"], row["load_id"]
        days = (row["usage_end"] - row["usage_start"] + DAY / 2).days
        if key in loads and (days > 31 or str(row["charge_category"]).lower() == "purchase"):
            ends[key] = max(row["usage_date"] + days * DAY, ends.get(key, date.min))
    sequence = max(load["sequence"] for load in loads.values()) + 1
    warehouse.append(
        LOAD_LEDGER, [loads[key] | {"prepaid_until": end, "sequence": sequence} for key, end in ends.items()]
    )


def _unprove_awaited_days(warehouse: Warehouse) -> None:
    """Version 1 kept a day missing by an empty slice with the scope `awaited:…`, for as long as that was not final."""
    loads = _focus_loads(warehouse)
    marks = [load for load in loads if load["scope"].startswith("awaited:")]
    awaited = {(mark["source"], mark["vendor"], mark["usage_date"]) for mark in marks if not mark["is_final"]}
    sequence = max((load["sequence"] for load in loads), default=0) + 1
    rows = [
        load | {"proves_day": False, "sequence": sequence}
        for load in loads
        if load["scope"].startswith("awaited:") or (load["source"], load["vendor"], load["usage_date"]) in awaited
    ]
    warehouse.append(LOAD_LEDGER, rows)


def _export_memo(old: Mapping[str, Any]) -> dict[str, Any]:
    """Files that are still there are read again, and each billing account is still expected from where it stopped."""
    files = {
        name: seen | {"stamp": f"{seen['stamp'].rpartition(':')[0]}:", "facts": {}}
        for name, seen in old["files"].items()
    }
    reaches = [seen["facts"].get("reach", "") for seen in old["files"].values()]
    return {"files": files, "exports": [_export(name, known, reaches) for name, known in old["accounts"].items()]}


def _export(account: str, known: Mapping[str, Any], file_reaches: Sequence[str]) -> dict[str, Any]:
    """It covers the days that the account had delivered, so that its next deliveries can finish the last of them."""
    spans = [Window.inclusive(*map(date.fromisoformat, run.split("/"))) for run in known["days"]]
    # Only files kept the hour that they reached, and a deleted one may have been forgotten.
    on_last_day = (reach for reach in file_reaches if reach.startswith(known["reach"]))
    end = datetime.fromisoformat(max(on_last_day, default=f"{known['reach']}T23:59:59+00:00"))
    covered = [(midnight(span.start), min(midnight(span.end), end)) for span in spans if midnight(span.start) < end]
    return {
        "names": [f"the export of {account}"],
        "is_expected": True,
        "accounts": [account.lstrip("0")],
        "vendors": dict.fromkeys(known["vendors"], str(min(spans).start) if spans else known["reach"]),
        "covered": [[start.isoformat(), stop.isoformat()] for start, stop in covered],
    }


MIGRATIONS: Mapping[int, Callable[[Warehouse], None]] = {1: _from_version_1}
"""By the version that each starts from."""
