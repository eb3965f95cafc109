"""Attributed cost as a FOCUS 1.2 file. Rows stream from the warehouse through DuckDB, never through Python."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Literal

import pyarrow as pa

from billing_assets.analysis.completeness.days import SourceDay, total_status
from billing_assets.core.cost_model import ATTRIBUTED
from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.warehouse.dialect import DUCKDB, day_literal, within
from billing_assets.warehouse.duckdb.reader import connect
from billing_assets.warehouse.interface import Reader

_TEXTS = (
    "line_item_id source vendor account project environment service vendor_service service_category sku resource_id "
    "region usage_unit charge_category currency cost_basis invoice_month labels env app env_rule app_rule "
    "attribution_method charge_frequency commitment_id project_labels"
)
_FACT = pa.schema(
    [(name, pa.string()) for name in _TEXTS.split()]
    + [(name, pa.decimal128(38, 9)) for name in ("usage_amount", *ATTRIBUTED.measures, "attribution_weight")]
    + [("usage_date", pa.date32()), ("usage_start", pa.timestamp("us")), ("usage_end", pa.timestamp("us"))]
)
_SERVICE_CATEGORIES = (
    "AI and Machine Learning|Analytics|Business Applications|Compute|Databases|Developer Tools|Identity|Integration|"
    "Internet of Things|Management and Governance|Media|Migration|Mobile|Multicloud|Networking|Security|Storage|Web"
)

_IS_PRICED = "charge_category in ('usage', 'fee')"
_IS_METERED = "usage_amount is not null and usage_unit is not null"
_PERIOD = "coalesce(try_strptime(invoice_month, '%Y-%m'), date_trunc('month', usage_date))"
_START = "case when cast(usage_start as date) = usage_date then usage_start else usage_date end"
_BEFORE_CREDITS = f"case when {_IS_PRICED} then gross_cost_usd else cost_usd end"
# A Credit row is read as a grant unless it says that it is a refund.
_IS_REFUND = "charge_category = 'credit' and promotional_credit_usd = 0 and amortized_cost_usd != 0"
# As Google writes them. The second is all that lies between gross and billed cost besides the first.
_CREDITS = """nullif(cast(to_json(list_filter([
    {Type: 'PROMOTION', Amount: cast(promotional_credit_usd as varchar)},
    {Type: 'DISCOUNT', Amount: cast(cost_usd - gross_cost_usd - promotional_credit_usd as varchar)}
], lambda credit: cast(credit.Amount as decimal(38, 9)) != 0)) as varchar), '[]')"""

Kind = Literal["text", "number", "time"]
COLUMNS: dict[str, tuple[Kind, str]] = {
    "BilledCost": ("number", "cost_usd"),
    "BillingAccountId": ("text", "coalesce(account, source)"),
    "BillingAccountName": ("text", "null"),
    "BillingCurrency": ("text", "'USD'"),
    "BillingPeriodStart": ("time", _PERIOD),
    "BillingPeriodEnd": ("time", f"{_PERIOD} + interval 1 month"),
    "ChargeCategory": (
        "text",
        "case charge_category when 'fee' then 'Purchase' else upper(charge_category[1]) || charge_category[2:] end",
    ),
    "ChargeClass": (
        "text",
        f"case when charge_category = 'adjustment' and usage_date < {_PERIOD} then 'Correction' end",
    ),
    "ChargeDescription": ("text", f"concat_ws(': ', vendor_service, sku, case when {_IS_REFUND} then 'refund' end)"),
    "ChargeFrequency": (
        "text",
        "coalesce(charge_frequency, "
        "case charge_category when 'usage' then 'Usage-Based' when 'fee' then 'Recurring' else 'One-Time' end)",
    ),
    "ChargePeriodStart": ("time", _START),
    "ChargePeriodEnd": ("time", f"case when usage_end > {_START} then usage_end else usage_date + interval 1 day end"),
    "CommitmentDiscountId": ("text", "commitment_id"),
    "ConsumedQuantity": ("number", f"case when charge_category = 'usage' and {_IS_METERED} then usage_amount end"),
    "ConsumedUnit": ("text", f"case when charge_category = 'usage' and {_IS_METERED} then usage_unit end"),
    "ContractedCost": ("number", _BEFORE_CREDITS),
    "EffectiveCost": ("number", "amortized_cost_usd"),
    "InvoiceIssuerName": ("text", "vendor"),
    "ListCost": ("number", "list_cost_usd"),
    # FOCUS wants a quantity on all usage and purchases, so one without any counts as one charge.
    "PricingQuantity": (
        "number",
        f"case when not {_IS_PRICED} then null when {_IS_METERED} then usage_amount else attribution_weight end",
    ),
    "PricingUnit": (
        "text",
        f"case when not {_IS_PRICED} then null when {_IS_METERED} then usage_unit else 'Count' end",
    ),
    "ProviderName": ("text", "vendor"),
    "PublisherName": ("text", "vendor"),
    "RegionId": ("text", "region"),
    "ResourceId": ("text", "resource_id"),
    "ServiceCategory": (
        "text",
        f"case when service_category in {_SERVICE_CATEGORIES.split('|')} then service_category else 'Other' end",
    ),
    # A service name has one category in FOCUS, so names that vendors share say whose they are.
    "ServiceName": (
        "text",
        "concat_ws(' ', case when vendor_service in ('Subscription', 'Unknown') then vendor end, vendor_service)",
    ),
    "SkuId": ("text", "case when charge_category != 'tax' then sku end"),
    "SubAccountId": ("text", "project"),
    "Tags": ("text", "nullif(labels, '{}')"),
    "x_Env": ("text", "env"),
    "x_App": ("text", "app"),
    "x_Service": ("text", "service"),
    "x_AttributionMethod": ("text", "attribution_method"),
    "x_AttributionWeight": ("number", "attribution_weight"),
    "x_EnvRule": ("text", "env_rule"),
    "x_AppRule": ("text", "app_rule"),
    "x_CostBasis": ("text", "cost_basis"),
    "x_DayStatus": ("text", "days.status"),
    "x_GrossCost": ("number", "gross_cost_usd"),
    "x_UnderlyingCost": ("number", "underlying_cost_usd"),
    "x_Credits": ("text", f"case when charge_category != 'credit' then {_CREDITS} end"),
    "x_ProjectLabels": ("text", "nullif(project_labels, '{}')"),
    "x_OriginalCurrency": ("text", "currency"),
    "x_VendorEnvironment": ("text", "environment"),
    "x_Source": ("text", "source"),
    "x_LineItemId": ("text", "line_item_id"),
}


def write_focus(
    reader: Reader, window: Window, days: Sequence[SourceDay], own_dimensions: Sequence[str], path: Path, as_csv: bool
) -> int:
    """Return the number of rows written."""
    own = _own_columns(own_dimensions)
    schema = pa.schema([*_FACT, *((name, pa.string()) for name in own.values())])
    sql = f"select {', '.join(schema.names)} from {reader.table(ATTRIBUTED.name)} where {within('usage_date', window)}"
    failures: list[Exception] = []
    columns = COLUMNS | {name: ("text", f"fact.{column}") for name, column in own.items()}
    selected = ", ".join(f'{_written(kind, value, as_csv)} as "{name}"' for name, (kind, value) in columns.items())
    with connect(preserve_insertion_order="false") as connection:
        connection.register("fact", pa.RecordBatchReader.from_batches(schema, _batches(reader, sql, schema, failures)))
        [(rows,)] = connection.execute(
            f"copy (select {selected} from fact left join {_day_statuses(days)} using (usage_date)) "
            f"to {DUCKDB.text(str(path))} "
            f"(format {'csv, header, compression none' if as_csv else 'parquet'}, use_tmp_file false)"
        ).fetchall()
    if failures:
        raise failures[0]
    return int(rows)


def _own_columns(dimensions: Sequence[str]) -> dict[str, str]:
    """The fact's column for each of the file's: `cost_center` is `x_CostCenter`, with `x_CostCenterRule`."""
    taken, columns = {name.lower() for name in COLUMNS}, {}
    for column in (each for name in dimensions for each in (name, f"{name}_rule")):
        name = f"x_{column.title().replace('_', '')}"
        if name.lower() in taken:
            raise SettingsError(f"taxonomy: the export already has a column {name}. Rename that dimension.")
        taken.add(name.lower())
        columns[name] = column
    return columns


def _batches(reader: Reader, sql: str, schema: pa.Schema, failures: list[Exception]) -> Iterator[pa.RecordBatch]:
    # An error that passed through DuckDB would come out as a traceback inside one of its own.
    try:
        for batch in reader.batches(sql):
            yield batch if batch.schema == schema else batch.cast(schema)  # which has much to import
    except Exception as error:
        failures.append(error)


def _day_statuses(days: Sequence[SourceDay]) -> str:
    """As SQL, since making Arrow of Python's values would import pandas."""
    by_date: dict[date, list[SourceDay]] = defaultdict(list)
    for day in days:
        by_date[day.usage_date].append(day)
    rows = [f"({day_literal(day)}, '{total_status(found)}')" for day, found in by_date.items()]
    return f"(values {', '.join(rows) or '(null::date, null::varchar)'}) as days (usage_date, status)"


def _written(kind: Kind, value: str, as_csv: bool) -> str:
    if kind == "number":
        return f"cast({value} as decimal(38, 9))"
    if kind == "time":
        moment = f"cast({value} as timestamp)"
        return f"strftime({moment}, '%Y-%m-%dT%H:%M:%SZ')" if as_csv else f"cast({moment} as timestamptz)"
    text = f"nullif(cast({value} as varchar), '')"
    # A spreadsheet runs a cell that starts with one of these as a formula.
    return rf"regexp_replace({text}, '^(\s*[-=+@]|[\t\r])', '''\1')" if as_csv else text
