"""Reading the raw rows of different types of source as comparable charges."""

from collections.abc import Callable, Mapping, Sequence

from billing_assets.analysis.completeness.days import Feed
from billing_assets.connector.source import Source
from billing_assets.warehouse.dialect import Dialect

CHARGE_KEY = (
    "concat(coalesce({row}.service, ''), '|', coalesce({row}.sku, ''), '|', "
    "coalesce(lower({row}.resource_id), concat(coalesce({row}.region, ''), '|', coalesce({row}.labels, ''))))"
)
"""What tells the charges of a project and day apart. dbt applies it to staged rows, which have the same names."""

_COLUMNS = {
    **dict.fromkeys(("account", "project", "currency", "service", "sku", "resource_id", "region", "labels"), "string"),
    "report": "string",
    **dict.fromkeys(("amount", "list_amount", "quantity"), "numeric"),
    **dict.fromkeys(("usage_start", "usage_end"), "timestamp"),
}


def _as_stored(names: str) -> dict[str, str]:
    return {name: f"stored.{name}" for name in names.split()}


def _gcp(dialect: Dialect) -> Mapping[str, str]:
    return _as_stored("account project currency service sku labels usage_start usage_end") | {
        "resource_id": "coalesce(resource_global_name, resource_name)",
        "region": "coalesce(region, location)",
        "amount": "cost + credit_amount",
        "list_amount": "coalesce(cost_at_list, cost)",
        "quantity": "usage_amount",
    }


def _focus(dialect: Dialect) -> Mapping[str, str]:
    return _as_stored("account currency service sku resource_id region labels usage_start usage_end") | {
        "project": "sub_account",
        "amount": "cost",
        "list_amount": "list_cost",
        "quantity": "coalesce(consumed_quantity, pricing_quantity)",
    }


def _cloud(dialect: Dialect) -> Mapping[str, str]:
    return {**_focus(dialect), **_as_stored("report")}


def _anthropic(dialect: Dialect) -> Mapping[str, str]:
    """Anthropic's rows as charges. Amounts stay in cents, since only two Anthropic keys are ever compared."""

    def field(name: str, analytics_group: str) -> str:
        paths = (dialect.json_text("payload", name), dialect.json_text("payload", analytics_group, name))
        return f"coalesce({', '.join(paths)})"

    # Only one of the two endpoints gives the default workspace an id.
    is_named = f"{dialect.json_text('payload', '_workspace')} != 'Default'"
    return {
        "service": f"case when {is_named} then {field('workspace_id', 'group')} end",
        "sku": field("model", "group"),
        "amount": field("amount", "cost"),
    }


def _openai(dialect: Dialect) -> Mapping[str, str]:
    paths = {"service": ("project_id",), "sku": ("line_item",), "amount": ("amount", "value")}
    return {name: dialect.json_text("payload", *path) for name, path in paths.items()}


def _datadog(dialect: Dialect) -> Mapping[str, str]:
    fields = {"service": "public_id", "sku": "product_name", "amount": "_cost"}
    return {name: dialect.json_text("payload", field) for name, field in fields.items()}


def _resend(dialect: Dialect) -> Mapping[str, str]:
    """Resend's rows as charges. It states no money, so the number of emails serves as the amount."""
    return {"service": dialect.json_text("payload", "domain_name"), "amount": dialect.json_text("payload", "sent")}


# The other types name their account in the settings, and refuse to read it a second time.
_TYPES: Mapping[str, Callable[[Dialect], Mapping[str, str]]] = {
    "gcp": _gcp,
    "focus": _focus,
    "aws": _cloud,
    "azure": _cloud,
    "anthropic": _anthropic,
    "openai": _openai,
    "datadog": _datadog,
    "resend": _resend,
}


def charge_columns(source: Source, dialect: Dialect) -> str:
    """A select list over the source's first raw table, which must be aliased `stored`."""
    found = _TYPES[source.type](dialect)
    types = {"numeric": dialect.type("numeric")}
    return ", ".join(
        f"cast({found.get(name, 'null')} as {types.get(kind, kind)}) as {name}" for name, kind in _COLUMNS.items()
    )


def reads_whole_account(source: Source) -> bool:
    """Whether the source sees all of an account, as an API key does. Two such sources share everything or nothing."""
    return "payload" in source.raw_tables[0].columns


def can_overlap(one: Source, other: Source) -> bool:
    """Whether the settings allow two sources to deliver the same cost: two exports, or two keys of one API."""
    if one is other or not {one.type, other.type} <= _TYPES.keys():
        return False
    if one.vendor and other.vendor and one.vendor != other.vendor:
        return False
    return one.type == other.type or not (reads_whole_account(one) or reads_whole_account(other))


def may_overlap(sources: Sequence[Source]) -> list[Source]:
    return [source for source in sources if any(can_overlap(source, other) for other in sources)]


def sharing_a_vendor(feeds: Sequence[Feed]) -> list[Feed]:
    return [
        feed
        for feed in feeds
        if any(feed.vendor == other.vendor and can_overlap(feed.source, other.source) for other in feeds)
    ]
