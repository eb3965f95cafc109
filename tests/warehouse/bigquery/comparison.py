"""The same scenario on both engines."""

import csv
import io
from collections import Counter
from datetime import timedelta

from billing_assets.warehouse.dialect import within
from tests.harness import Site

DERIVED = ("billing_norm", "billing_attrib", "billing_marts", "billing_app")
# These say when and by which run a row arrived.
PER_RUN = ("load_id", "loaded_at")

FOCUS_SETTINGS = """
start_date = 2024-09-01
[sources.focus]
path = "exports/*.csv"
until = 2024-09-30

[[rules]]
name = "it's {{ 1 + 1 }}% \\\\ \\"odd\\" Ü"
match = { vendor = "aws", service = "amazon*c?mpute*" }
set = { env = "prod" }
split = { app = { web = 1, api = 1, "o'brien" = 1 } }

[[rules]]
name = "tagged"
match = { labels = { environment = "dev*" } }
set = { env = "dev", app = "platform" }
"""
RESTATED_DAY, EMPTIED_DAY = "2024-09-12", "2024-09-18"


def derived_tables(site: Site, *, as_text: bool = False) -> dict[str, Counter]:
    """The rows of every fact, dimension and mart that exists. Staging views hold only the last window.

    `as_text` has the engine write each row as one string. That is far quicker for many rows, since BigQuery's API sends
    a JSON object for each cell. Only the emulator is sure to write values as DuckDB does.
    """
    project, found = site.project, {}
    with project.warehouse() as warehouse:
        for table in sorted(warehouse.existing_tables()):
            if table.split(".")[0] not in DERIVED or ".stg_" in table:
                continue
            if project.dialect.engine == "duckdb":
                types = {row["column_name"]: row["column_type"] for row in warehouse.query(f"describe {table}")}
            else:
                fields = warehouse.client.get_table(warehouse.table_id(table)).schema
                types = {field.name: field.field_type for field in fields}
            day = next((name for name in ("as_of_date", "usage_date") if name in types), None)
            kept = {name: kind for name, kind in types.items() if name not in PER_RUN}
            columns = _as_one_text(kept) if as_text else ", ".join(kept)
            bound = within(day, project.history) if day else "true"
            rows = warehouse.query(f"select {columns} from {warehouse.table(table)} where {bound}")
            found[table] = Counter(tuple(row.items()) for row in rows)
    return found


def _as_one_text(types: dict[str, str]) -> str:
    def cell(name):
        text = f"cast({name} as string)"
        # Both engines store UTC, and only BigQuery says so.
        text = f"replace({text}, '+00', '')" if types[name] == "TIMESTAMP" else text
        return f"' {name}', coalesce('=' || {text}, ' is null')"

    return f"concat({', '.join(map(cell, types))}) as cells"


def assert_same_tables(expected: dict[str, Counter], actual: dict[str, Counter]) -> None:
    assert actual.keys() == expected.keys()
    differences = [
        f"{table}: {(rows - actual[table]).total()} of {rows.total()} rows differ. "
        f"DuckDB: {min(rows - actual[table], key=str, default=None)} "
        f"BigQuery: {min(actual[table] - rows, key=str, default=None)}"
        for table, rows in expected.items()
        if rows != actual[table]
    ]
    assert not differences, "\n".join(differences)


def restated(export: str) -> str:
    """The export as its provider might send it again: one day's charges changed, and another's all withdrawn."""
    rows = list(csv.DictReader(io.StringIO(export)))
    output = io.StringIO()
    writer = csv.DictWriter(output, list(rows[0]))
    writer.writeheader()
    for row in rows:
        if row["ChargePeriodStart"].startswith(RESTATED_DAY):
            row["BilledCost"] = "1.00000000149"
        if not row["ChargePeriodStart"].startswith(EMPTIED_DAY):
            writer.writerow(row)
    return output.getvalue()


def compare_on_focus(duckdb: Site, bigquery: Site, export: str) -> None:
    """BigQuery is loaded by the real `billing run`, on the real clock, so give both sites the real time."""
    for site in (duckdb, bigquery):
        site.configure(FOCUS_SETTINGS).write("exports/september.csv", export)
    assert duckdb.run() == {}
    done = bigquery.cli("run")
    assert done.returncode == 0, done.stderr
    assert_same_tables(first := derived_tables(duckdb), derived_tables(bigquery))
    emptied = f"usage_date = date '{EMPTIED_DAY}'"
    assert bigquery.rows("billing_marts.daily_cost_by_service", "vendor", emptied)

    for site in (duckdb, bigquery):
        site.now += timedelta(seconds=1)
        site.write("exports/september.csv", restated(export))
        site.load()
    assert_same_tables(second := derived_tables(duckdb), derived_tables(bigquery))
    assert second["billing_marts.daily_cost_by_vendor"] != first["billing_marts.daily_cost_by_vendor"]
    for table in ("billing_norm.fact_cost_line_items", "billing_marts.daily_cost_by_service"):
        assert bigquery.rows(table, "vendor", emptied) == []
