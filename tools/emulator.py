"""bqemulator on loopback, corrected where it would give other answers than BigQuery.

This runs in its own environment (`make emulator`). It replaces private names, so the versions in
emulator-requirements.txt are exact.
"""

import argparse
import asyncio
import json
import re
import sys
import warnings
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path

import emulator_shortcuts
from bqemulator import server
from bqemulator.api.routes import tables, upload
from bqemulator.config import Settings
from bqemulator.storage.engine import DuckDBEngine
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

NUMERIC = exp.DataType.build("decimal(38, 9)")
EXACT = Context(prec=100, rounding=ROUND_HALF_UP)
TABLE_NAME = re.compile(r"([\w-]+)\.(\w+)\.(\w+)")

stock_generate = DuckDB.generate
stock_create_app = server.create_app
stock_table_from_rest = tables._rest_to_table_meta
stock_table_to_rest = tables._table_to_rest


def divide_numerics(amount: str, divisor: str) -> str:
    return f"{EXACT.quantize(EXACT.divide(Decimal(amount), Decimal(divisor)), Decimal('1e-9')):f}"


def set_up_engine(engine: DuckDBEngine) -> None:
    """Takes the place of the step that downloads DuckDB's spatial extension."""
    engine.connection.execute("set autoinstall_known_extensions = false")
    engine.connection.execute("set threads = 1")  # Its tables are small.
    engine.connection.create_function("divide_numerics", divide_numerics)


def corrected(tree: exp.Expression) -> exp.Expression:
    # DuckDB divides decimals as floats; BigQuery rounds the exact quotient to nine places.
    for division in reversed(list(tree.find_all(exp.SafeDivide))):
        divisor = division.expression
        if isinstance(divisor, exp.Cast) and divisor.to.is_type("decimal"):
            operands = (division.this, exp.Nullif(this=divisor, expression=exp.Literal.number(0)))
            texts = [exp.Cast(this=operand, to=exp.DataType.build("text")) for operand in operands]
            division.replace(exp.Cast(this=exp.Anonymous(this="divide_numerics", expressions=texts), to=NUMERIC.copy()))
    # DuckDB's bare DECIMAL keeps three places.
    for kind in list(tree.find_all(exp.DataType)):
        if kind.is_type("decimal") and not kind.expressions:
            kind.set("expressions", NUMERIC.copy().expressions)
    return tree


def generate(dialect: DuckDB, expression: exp.Expression, copy: bool = True, **options: object) -> str:
    return stock_generate(dialect, corrected(expression.copy() if copy else expression), copy=False, **options)


def table_from_rest(project: str, dataset: str, body: dict, *others):
    """bqemulator drops a table's expiry, which the lease between runs depends on."""
    table = stock_table_from_rest(project, dataset, body, *others)
    if millis := body.get("expirationTime"):
        return table.model_copy(update={"expiration_time": datetime.fromtimestamp(int(millis) / 1000, UTC)})
    return table


def table_to_rest(table) -> dict:
    expiry = table.expiration_time
    return stock_table_to_rest(table) | ({"expirationTime": str(int(expiry.timestamp() * 1000))} if expiry else {})


class Recorder:
    """Writes each request as a line of JSON. A query's line also defines the tables that it names, as they stand."""

    def __init__(self, context, file: Path) -> None:
        self._app = stock_create_app(context)
        self._catalog = context.catalog
        self._file = file

    async def __call__(self, scope, receive, send) -> None:
        parts = []

        async def receive_and_keep():
            message = await receive()
            parts.append(message.get("body", b""))
            if message["type"] == "http.request" and not message.get("more_body"):
                self._write(scope, b"".join(parts))
            return message

        has_body = scope["method"] in ("POST", "PUT", "PATCH")
        if not has_body:
            self._write(scope, b"")
        await self._app(scope, receive_and_keep if has_body else receive, send)

    def _write(self, scope, content: bytes) -> None:
        # An upload has its job's JSON on one line, among the file's bytes.
        line = re.search(rb'^\{".*\}(?=\r?$)', content, re.MULTILINE) if scope["method"] != "PUT" else None
        body = json.loads(line[0]) if line else {}
        sql = body.get("configuration", {}).get("query", body).get("query", "")
        named = {".".join(name): self._catalog.get_table(*name) for name in TABLE_NAME.findall(sql.replace("`", ""))}
        found = {name: tables._table_to_rest(table) for name, table in named.items() if table}
        with self._file.open("a", encoding="utf-8") as file:
            print(
                json.dumps({"method": scope["method"], "path": scope["path"], "body": body, "tables": found}), file=file
            )


async def serve(port: int, until_stdin_closes: bool) -> None:
    emulator = server.EmulatorServer(
        Settings(
            rest_host="127.0.0.1",
            rest_port=port,
            grpc_host="127.0.0.1",
            grpc_port=0,
            persistence_mode="ephemeral",
            enable_format_extensions=False,
            log_level="error",
        )
    )
    await emulator.start()
    print(emulator.rest_url, flush=True)
    try:
        await (asyncio.to_thread(sys.stdin.read) if until_stdin_closes else emulator._fastapi_task)
    finally:
        await emulator.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description="An in-memory BigQuery emulator. Prints its address once it is ready.")
    parser.add_argument("--port", type=int, default=9050, help="0 takes any free port")
    parser.add_argument("--record", type=Path, help="append every request to this file")
    parser.add_argument("--until-stdin-closes", action="store_true", help="end with the process that started it")
    options = parser.parse_args()

    warnings.filterwarnings("ignore", "Arrow output on a DB-API result")
    emulator_shortcuts.install()
    DuckDB.generate = generate
    DuckDBEngine._load_spatial = set_up_engine
    tables._rest_to_table_meta, tables._table_to_rest = table_from_rest, table_to_rest
    upload._PERMITTED_MEDIA_CONTENT_TYPES += ("*/*",)  # What Google's client calls a small upload.
    if options.record:
        server.create_app = lambda context: Recorder(context, options.record)
    try:
        asyncio.run(serve(options.port, options.until_stdin_closes))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
