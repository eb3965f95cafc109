"""The process that runs one query on DuckDB: a request as JSON on stdin, a pickled outcome on stdout.

It is started for every query, so it imports nothing of ours.
"""

import json
import os
import pickle
import resource
import signal
import sys
from typing import Any

import duckdb

_READING_NODES = ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE")
_ROW_MAKERS = ("range", "generate_series", "unnest", "json_each", "json_tree")


def check(connection: duckdb.DuckDBPyConnection, sql: str) -> None:
    """By DuckDB's own parser. A file that may be read may also be written, and a SELECT can hold a COPY in its WITH."""

    def only_reading(node: dict[str, Any]) -> dict[str, Any]:
        kind = node.get("type")
        if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _READING_NODES:
            raise duckdb.PermissionException("Only one SELECT can be run, and nothing can be written.")
        if kind == "TABLE_FUNCTION" and (name := node["function"]["function_name"]).lower() not in _ROW_MAKERS:
            raise duckdb.PermissionException(f"{name}() cannot be read: only billing_marts and ops can.")
        return node

    # As a literal, since binding a parameter imports pandas.
    [(tree,)] = connection.execute(f"select json_serialize_sql(decode(unhex('{sql.encode().hex()}')))").fetchall()
    parsed = json.loads(tree, object_hook=only_reading)
    if parsed.get("error_type") == "parser":
        raise duckdb.ParserException(parsed["error_message"])
    if parsed["error"] or len(parsed["statements"]) != 1:
        # DuckDB finds a PIVOT's values with a statement of its own, which writes.
        raise duckdb.ParserException("Only one SELECT can be run. A PIVOT must list its values: on env in ('prod').")


def answer(request: dict[str, Any]) -> tuple[str, Any]:
    try:
        connection = duckdb.connect(config=request["config"])
        connection.execute(request["setup"])
        check(connection, request["sql"])
        result = connection.execute(request["sql"])
        return "rows", ([column[0] for column in result.description], result.fetchmany(request["rows"]))
    except (duckdb.OutOfMemoryException, MemoryError):
        return "memory", None
    except (duckdb.Error, OverflowError, RecursionError) as error:
        return "error", str(error)


def main() -> None:
    request = json.load(sys.stdin)
    signal.alarm(request["seconds"])  # in case nobody is left to end it
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        # DuckDB's own limit leaves out strings and lists. Elsewhere this one is not enforced.
        resource.setrlimit(resource.RLIMIT_DATA, (request["memory"],) * 2)
    outcome = pickle.dumps(answer(request))
    sys.stdout.buffer.write(outcome if len(outcome) <= request["bytes"] else pickle.dumps(("large", None)))
    sys.stdout.buffer.flush()
    os._exit(0)  # There is nothing to save, and tidying up takes longer than most queries.


if __name__ == "__main__":
    main()
