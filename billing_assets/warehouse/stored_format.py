"""Creating what is missing, migrating what is old, and refusing stored data that this version does not understand."""

from collections.abc import Collection, Sequence

from billing_assets.core.days import Window
from billing_assets.core.errors import WarehouseError
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Warehouse
from billing_assets.warehouse.migrations import MIGRATIONS
from billing_assets.warehouse.sample_data import mark_sample, refuse_mixing
from billing_assets.warehouse.tables import python_tables
from billing_assets.warehouse.tables.loads import LOAD_LEDGER, STATED_TOTALS
from billing_assets.warehouse.tables.runs import FORMAT_VERSION
from billing_assets.warehouse.tables.schema import SOURCE, USAGE_DATE, VENDOR, Table

# Raise this, with a migration, whenever a raw or `ops` table changes its columns or their meaning.
VERSION = 2

SNAPSHOTS = Table(
    "billing_app.billing_snapshots",
    "Each vendor's own total for a day, taken at ingestion and apart from dbt. A view of the newest loads.",
    {
        "usage_date": USAGE_DATE,
        "source": SOURCE,
        "vendor": VENDOR,
        "currency": ("string", "What the vendor billed in."),
        "uses_settings_rate": ("bool", "Whether the dollars rest on `[[currency_rates]]`."),
        "amount": ("numeric", "The net total in that currency."),
        "cost_usd": ("numeric", "The net total in dollars."),
        "loaded_at": ("timestamp", "When the newest of its loads was committed."),
    },
)

UNFINISHED_COPY = Table("ops._unfinished_copy", "Exists until `billing copy` has verified it all.", {"unused": "bool"})


def refuse_unfinished_copy(existing: Collection[str]) -> None:
    if UNFINISHED_COPY.name in existing:
        raise WarehouseError("A copy into this warehouse did not finish. Run the same `billing copy` again.")


def check_format(reader: Reader) -> int | None:
    stored: int | None = max((row["version"] for row in reader.read_whole(FORMAT_VERSION)), default=None)
    if stored is not None and stored > VERSION:
        raise WarehouseError(
            f"The warehouse has format version {stored}, and this release reads up to {VERSION}. "
            "Upgrade billing-assets. Nothing was changed."
        )
    return stored


def prepare(warehouse: Warehouse, raw_tables: Sequence[Table], *, is_sample: bool) -> None:
    existing = warehouse.existing_tables()
    refuse_unfinished_copy(existing)
    version = check_format(warehouse) if FORMAT_VERSION.name in existing else None
    refuse_mixing(warehouse, existing, is_sample=is_sample)
    mark_sample(warehouse, existing, is_sample=is_sample)
    for table in (*python_tables(), *raw_tables):
        if table.name not in existing:
            warehouse.create(table)
    for step in range(version or VERSION, VERSION):
        MIGRATIONS[step](warehouse)
    if SNAPSHOTS.name not in existing:
        warehouse.create_view(SNAPSHOTS.name, _snapshots_sql(warehouse))
    if version != VERSION:
        warehouse.append(FORMAT_VERSION, [{"version": VERSION}])


def current_rows_sql(reader: Reader, table: Table, source: str, days: Window, columns: str) -> str:
    """What a source has stored in a raw table for these days, without superseded loads."""
    own = f"source = {reader.dialect.text(source)} and raw_table = '{table.short_name}'"
    loads = f"select source, usage_date, scope, load_id from ({current_loads_sql(reader, own)}) as newest"
    return (
        f"select {columns} from {reader.table(table)} as stored "
        f"inner join ({loads}) as loads using (source, usage_date, scope, load_id) "
        f"where {within('stored.usage_date', days)}"
    )


def current_loads_sql(reader: Reader, condition: str = "true") -> str:
    """The ledger's newest row for each source, table, day and scope."""
    return (
        f"select {', '.join(LOAD_LEDGER.columns)} from {reader.table(LOAD_LEDGER)} where {condition} "
        "qualify row_number() over "
        "(partition by source, raw_table, usage_date, scope order by sequence desc, load_id) = 1"
    )


def _snapshots_sql(reader: Reader) -> str:
    return f"""
        select
            usage_date, source, loads.vendor, totals.currency, totals.uses_settings_rate,
            sum(totals.amount) as amount, sum(totals.cost_usd) as cost_usd, max(loads.loaded_at) as loaded_at
        from ({current_loads_sql(reader)}) as loads
        inner join {reader.table(STATED_TOTALS)} as totals using (source, raw_table, usage_date, scope, load_id)
        group by 1, 2, 3, 4, 5
    """
