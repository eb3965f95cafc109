"""The OpenAPI document, arranged for the page at `/docs`."""

from collections.abc import Iterator, Mapping
from typing import Any

Schema = Mapping[str, Any]


def describe_routes(document: Schema) -> list[dict[str, Any]]:
    routes = []
    for path, methods in document["paths"].items():
        route = methods["get"]
        reply = route["responses"]["200"]["content"]["application/json"]["schema"]
        routes.append(
            {
                "path": path,
                "description": route["description"],
                "parameters": [_describe(each["name"], each["schema"]) for each in route["parameters"]],
                "fields": list(_fields(reply, document["components"]["schemas"])),
            }
        )
    return routes


def _fields(reference: Schema, schemas: Schema, prefix: str = "") -> Iterator[dict[str, str]]:
    for name, schema in schemas[reference["$ref"].rpartition("/")[2]]["properties"].items():
        yield _describe(prefix + name, schema)
        if "$ref" in schema.get("items", {}):
            yield from _fields(schema["items"], schemas, f"{prefix}{name}[].")


def _describe(name: str, schema: Schema) -> dict[str, str]:
    return {"name": name, "type": _type(schema), "description": schema.get("description", "")}


def _type(schema: Schema) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return ", ".join(schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    return str(schema.get("format") or schema.get("type", "rows"))
