"""The emulator and the analyzer. Each starts on first use, once per process, and ends with it."""

import atexit
import json
import subprocess
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from requests import sessions

from tests.speed import shared_folder
from tools.statement_shapes import shape_of

ROOT = Path(__file__).parents[3]


def _start(tool: str, *arguments: str) -> subprocess.Popen:
    python = ROOT / ".tools" / tool / "bin" / "python"
    assert python.exists(), f"The {tool} is not installed. Run `make .tools/{tool}/.installed`."
    command = [python, ROOT / "tools" / f"{tool}.py", *arguments]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(process.communicate)
    return process


@dataclass(frozen=True)
class Query:
    sql: str
    parameters: dict[str, str]
    """Each parameter's type."""
    values: dict[str, str]
    labels: dict[str, str]
    maximum_bytes_billed: int | None
    tables: dict[str, dict]
    """The REST resource of each stored table that the statement names, as it was when the statement arrived."""


class Emulator:
    def __init__(self) -> None:
        self._folder = TemporaryDirectory()
        self._record = Path(self._folder.name, "requests.jsonl")
        self._record.touch()
        process = _start("emulator", "--port", "0", "--record", str(self._record), "--until-stdin-closes")
        self.url = next((line.strip() for line in process.stdout if line.startswith("http://")), "")
        assert self.url, "The emulator did not start."
        # For each request, `requests` would go through the whole environment twice in search of a proxy.
        find = sessions.get_environ_proxies
        sessions.get_environ_proxies = lambda url, **options: {} if url.startswith(self.url) else find(url, **options)

    def mark(self) -> int:
        """Pass this as `since` to leave out everything up to now."""
        return self._record.stat().st_size

    def requests(self, since: int = 0) -> list[dict]:
        """The `method`, `path` and JSON `body` of every request, from any process."""
        with self._record.open("rb") as file:
            file.seek(since)
            return [json.loads(line) for line in file]

    def queries(self, since: int = 0) -> list[Query]:
        return [query for request in self.requests(since) if (query := _query_in(request))]


def _query_in(request: dict) -> Query | None:
    # jobs.insert nests what jobs.query has at the top.
    job = request["body"].get("configuration", request["body"])
    options = job.get("query", {}) if "configuration" in request["body"] else job
    if "query" not in options:
        return None
    types = {each["name"]: each["parameterType"]["type"] for each in options.get("queryParameters", [])}
    values = {each["name"]: each["parameterValue"]["value"] for each in options.get("queryParameters", [])}
    cap = options.get("maximumBytesBilled")
    return Query(options["query"], types, values, job.get("labels", {}), cap and int(cap), request["tables"])


class InvalidSqlError(AssertionError):
    pass


@cache
def emulator() -> Emulator:
    return Emulator()


@cache
def _analyzer() -> subprocess.Popen:
    return _start("analyzer")


def analyze(
    sql: str, tables: dict | None = None, parameters: dict[str, str] | None = None, *, keep: bool = False
) -> dict[str, str]:
    """Type-check a statement as GoogleSQL, and return a query's column types.

    `tables` maps `project.dataset.table` to its columns: `{name: type}`, or a list of BigQuery schema fields.
    """
    schemas = {name: _fields(columns) for name, columns in (tables or {}).items()}
    process = _analyzer()
    question = {"sql": sql, "tables": schemas, "parameters": parameters or {}, "keep": keep}
    print(json.dumps(question), file=process.stdin, flush=True)
    answer = json.loads(process.stdout.readline())
    if "error" in answer:
        raise InvalidSqlError(f"{answer['error']}\nin: {' '.join(sql.split())[:300]}")
    return answer["columns"]


def analyze_sent(*queries: Query, extra_tables: dict | None = None) -> None:
    """Once in a test run for each shape of statement, with the columns that its tables had."""
    unseen = {}
    for query in queries:
        tables = {name: table.get("schema", {}).get("fields", []) for name, table in query.tables.items()}
        tables |= extra_tables or {}
        shape, _ = shape_of(f"{query.sql} {tables} {query.parameters}")
        passed = shared_folder() / f"analyzed-{sha256(shape.encode()).hexdigest()}"
        if not passed.exists():
            unseen[passed] = query.sql, tables, query.parameters
    if len(unseen) > 1:
        analyze("select 1", {name: tables[name] for _, tables, _ in unseen.values() for name in tables}, keep=True)
    for passed, statement in unseen.items():
        analyze(*statement)
        passed.touch()


def _fields(columns) -> list[dict]:
    if isinstance(columns, dict):
        return [{"name": name, "type": kind} for name, kind in columns.items()]
    return [field if isinstance(field, dict) else field.to_api_repr() for field in columns]
