"""Google's SQL analyzer (ZetaSQL), answering each line of JSON on stdin with one on stdout.

Asked:    {"sql": ..., "tables": {"project.dataset.table": [REST fields]}, "parameters": {name: type}, "keep": ...}
Answered: {"error": ...} or {"columns": {name: type}}

Making a catalog takes as long as analyzing a short statement. With "keep": true, the catalog also serves each later
statement whose tables are all in it, with the same columns.

This runs in its own environment, and stays running because it is slow to start.
"""

import ctypes
import json
import sys

import wasmtime
from google.protobuf.empty_pb2 import Empty
from zetasql.core import wasm_client
from zetasql.core.exceptions import ZetaSQLError
from zetasql.wasi import get_wasm_path
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as service
from zetasql.wasi._pb2.zetasql.proto import options_pb2
from zetasql.wasi._pb2.zetasql.public import options_pb2 as public_options
from zetasql.wasi._pb2.zetasql.public import type_pb2

Tables = dict[str, list[dict]]

LEGACY_TYPES = {"INTEGER": "INT64", "FLOAT": "DOUBLE", "FLOAT64": "DOUBLE", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}


def caching_config() -> wasmtime.Config:
    """Compiling the WebAssembly is nearly all of the start-up time, so keep the result in the user's cache."""
    config = wasmtime.Config()
    config.cache = True
    return config


class Client(wasm_client.WasmClient):
    """The stock client moves each message a byte at a time."""

    def write_bytes(self, ptr: int, data: bytes) -> None:
        ctypes.memmove(self._address(ptr), data, len(data))

    def read_bytes(self, ptr: int, size: int) -> bytes:
        return ctypes.string_at(self._address(ptr), size)

    def _address(self, ptr: int) -> int:
        return ctypes.addressof(self.memory.data_ptr().contents) + ptr


def set_type(target, field: dict) -> None:
    if field.get("mode") == "REPEATED":
        target.type_kind = type_pb2.TYPE_ARRAY
        target = target.array_type.element_type
    name = field["type"].upper()
    target.type_kind = type_pb2.TypeKind.Value(f"TYPE_{LEGACY_TYPES.get(name, name)}")
    for member in field.get("fields", ()):
        set_type(target.struct_type.field.add(field_name=member["name"]).field_type, member)


def add_table(catalog, path: list[str], fields: list[dict]) -> None:
    for name in path[:-1]:
        catalog = next((inner for inner in catalog.catalog if inner.name == name), None) or catalog.catalog.add(
            name=name
        )
    table = catalog.table.add(name=path[-1])
    for field in fields:
        column = table.column.add(name=field["name"], is_pseudo_column=field["name"].startswith("_PARTITION"))
        column.is_writable_column = True
        set_type(column.type, field)


class Analyzer:
    def __init__(self) -> None:
        wasm_client.Config = caching_config
        self._client = Client(get_wasm_path())
        request = service.LanguageOptionsRequest(maximum_features=True)
        self._language = self._call("GetLanguageOptions", request, options_pb2.LanguageOptionsProto)
        self._language.product_mode = public_options.PRODUCT_EXTERNAL
        self._language.reserved_keywords.append("QUALIFY")
        self._language.ClearField("supported_statement_kinds")  # None listed means all.
        self._kept_id, self._kept_tables = None, {}

    def analyze(self, sql: str, tables: Tables, parameters: dict[str, str], keep: bool) -> dict[str, str]:
        if keep:
            self._keep(tables)
        request = service.AnalyzeRequest(sql_statement=sql)
        request.options.language_options.CopyFrom(self._language)
        request.options.error_message_mode = public_options.ERROR_MESSAGE_MULTI_LINE_WITH_CARET
        if self._kept_id is not None and all(self._kept_tables.get(name) == tables[name] for name in tables):
            request.registered_catalog_id = self._kept_id
        else:
            self._fill(request.simple_catalog, tables)
        for name, kind in parameters.items():
            set_type(request.options.query_parameters.add(name=name).type, {"type": kind})
        statement = self._call("Analyze", request, service.AnalyzeResponse).resolved_statement
        return {
            output.name: type_pb2.TypeKind.Name(output.column.type.type_kind).removeprefix("TYPE_")
            for output in statement.resolved_query_stmt_node.output_column_list
        }

    def _keep(self, tables: Tables) -> None:
        if self._kept_id is not None:
            self._call("UnregisterCatalog", service.UnregisterRequest(registered_id=self._kept_id), Empty)
        request = service.RegisterCatalogRequest()
        self._fill(request.simple_catalog, tables)
        self._kept_id = self._call("RegisterCatalog", request, service.RegisterResponse).registered_id
        self._kept_tables = tables

    def _fill(self, catalog, tables: Tables) -> None:
        catalog.builtin_function_options.language_options.CopyFrom(self._language)
        for name, fields in tables.items():
            # `a.b.c` is one identifier to ZetaSQL, and `a`.`b`.`c` three. BigQuery takes any mixture.
            parts = name.split(".")
            for joined in range(1, len(parts) + 1):
                add_table(catalog, [".".join(parts[:joined]), *parts[joined:]], fields)

    def _call(self, method: str, request, response_type):
        return self._client.call_grpc_func(f"ZetaSqlLocalService_{method}", request, response_type)


def main() -> None:
    analyzer = Analyzer()
    for line in sys.stdin:
        try:
            answer = {"columns": analyzer.analyze(**json.loads(line))}
        except ZetaSQLError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
