"""Storing a delivery: changed slices are appended, and then one ledger write makes them visible."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from uuid import uuid4

from billing_assets.config.settings import Settings
from billing_assets.connector.bills import store_bills
from billing_assets.connector.delivery import Batch, Delivery, Gap, Slice, Stated, to_json
from billing_assets.connector.source import Source
from billing_assets.core.errors import SourceError
from billing_assets.pipeline.ingest.ledger import SourceState
from billing_assets.warehouse.interface import Row, Select, Warehouse
from billing_assets.warehouse.tables.loads import LOAD_LEDGER, SOURCE_GAPS, SOURCE_MEMOS, STATED_TOTALS

log = logging.getLogger(__name__)

_WORTH_ANNOUNCING_ROWS = 500_000


def commit(
    warehouse: Warehouse,
    settings: Settings,
    source: Source,
    state: SourceState,
    delivery: Delivery,
    now: datetime,
) -> list[Row]:
    """Return the new ledger rows: none when the vendor said nothing new."""
    # Never derived from the content: rows that a crash left behind must not be adopted by the retry.
    # It starts with the time, so that neighbouring rows have neighbouring ids and a scan can skip superseded loads.
    load_id = f"{int(now.timestamp()):08x}{uuid4().hex[:8]}"
    entries: list[Row] = []
    totals: list[Row] = []
    changes: list[tuple[Batch, list[Slice]]] = []
    for batch in delivery.batches:
        changed: list[Slice] = []
        for part in batch.slices:
            key: Row = {"source": source.name, "raw_table": batch.table.short_name}
            key |= {"usage_date": part.usage_date, "scope": part.scope}
            latest = state.loads.get((batch.table.short_name, part.usage_date, part.scope))
            status = {"is_final": part.is_final, "proves_day": part.proves_day and batch.table is source.raw_tables[0]}
            if latest is None or latest["content_hash"] != part.content_hash:
                changed.append(part)
                totals += [key | {"load_id": load_id} | _in_usd(s, part, settings) for s in part.stated]
                entries.append(
                    key
                    | {"vendor": part.vendor, "load_id": load_id, "content_hash": part.content_hash}
                    | {"row_count": part.row_count, "prepaid_until": part.prepaid_until}
                    | status
                )
            elif status["proves_day"] != latest["proves_day"] or (part.is_final and not latest["is_final"]):
                entries.append(latest | status)
        changes.append((batch, changed))

    for batch, changed in changes:
        _append_rows(warehouse, batch, changed, source.name, load_id)
    warehouse.append(STATED_TOTALS, totals)
    stamp = {"sequence": state.sequence + 1, "loaded_at": now}
    warehouse.append(LOAD_LEDGER, [entry | stamp for entry in entries])

    if delivery.bills is not None:
        store_bills(warehouse, source.name, delivery.bills)
    if delivery.gaps is not None:
        current = {"source": source.name, "sequence": state.memo_sequence + 1}
        gaps = [_gap_row(gap) for gap in delivery.gaps] or [dict.fromkeys(SOURCE_GAPS.columns)]
        warehouse.append(SOURCE_GAPS, [gap | current for gap in gaps])
    if delivery.memo is not None and json.loads(memo := to_json(delivery.memo)) != state.memo:
        row = {"source": source.name, "sequence": state.memo_sequence + 1, "memo": memo, "saved_at": now}
        warehouse.append(SOURCE_MEMOS, [row])
    return entries


def _gap_row(gap: Gap) -> Row:
    days = {"first_day": gap.days.start, "last_day": gap.days.last}
    return {"kind": gap.kind, "id": gap.id, "cause": gap.cause, "vendor": gap.vendor, **days}


def stated_usd(stated: Stated, day: date, settings: Settings) -> Decimal:
    if stated.usd is not None:
        return stated.usd
    rate = settings.units_per_usd(stated.currency, day)
    if rate is None:
        raise SourceError(
            f"charges of {day} are in {stated.currency} and carry no rate. Add "
            f'[[currency_rates]] with currency = "{stated.currency}", per_usd and from = '
            f"{day} or earlier to {settings.file.name}."
        )
    return stated.amount / rate


def _in_usd(stated: Stated, part: Slice, settings: Settings) -> Row:
    return {
        "currency": stated.currency,
        "amount": stated.amount,
        "cost_usd": stated_usd(stated, part.usage_date, settings),
        "uses_settings_rate": stated.usd is None and stated.currency != "USD",
    }


def _append_rows(warehouse: Warehouse, batch: Batch, changed: Sequence[Slice], source: str, load_id: str) -> None:
    wanted = {(part.usage_date, part.scope) for part in changed if part.row_count}
    if not wanted:
        return
    if (count := sum(part.row_count for part in changed)) > _WORTH_ANNOUNCING_ROWS:
        log.info("%s: storing %s rows", source, f"{count:,}")
    if isinstance(batch.rows, Select):
        sql = _changed_rows_sql(batch, batch.rows, wanted, source, load_id)
        warehouse.append_select(batch.table, replace(batch.rows, sql=sql))
    else:
        rows = [row for row in batch.rows if (row["usage_date"], row["scope"]) in wanted]
        warehouse.append(batch.table, [{**row, "source": source, "load_id": load_id} for row in rows])


def _changed_rows_sql(batch: Batch, select: Select, wanted: set[tuple[date, str]], source: str, load_id: str) -> str:
    dialect = select.dialect
    constants = {"source": dialect.text(source), "load_id": dialect.text(load_id)}
    columns = ", ".join(
        f"cast({constants.get(name, name)} as {dialect.type(kind)}) as {name}"
        for name, kind in batch.table.columns.items()
    )
    sql = f"select {columns} from ({select.sql}) as delivered"
    if batch.selects_only_changes:
        return sql
    keys = ", ".join(dialect.text(f"{day} {scope}") for day, scope in sorted(wanted))
    return f"{sql} where concat(cast(usage_date as string), ' ', scope) in ({keys})"
