"""What the sources of one cloud share. Each stores its FOCUS export and its own reports alike, as FOCUS rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import ClassVar

from billing_assets.config.section import Text
from billing_assets.connector.delivery import Delivery
from billing_assets.connector.exports.kinds import use_source
from billing_assets.connector.exports.layout import BOTH_MEASURES, ExportSource, Layout
from billing_assets.connector.files.columns import Column
from billing_assets.connector.files.values import refusal
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.vendors.focus.columns import LAYOUT, STORED, vendor_of
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.tables.schema import Table, raw_table

_NAMES = {"aws": "aws|amazon", "azure": "azure|microsoft"}


class CloudSource(ExportSource):
    lag = timedelta(hours=48)  # a day for the provider to meter it, and one more until the next export
    layout: ClassVar[Layout]

    path: Text

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        from billing_assets.connector.exports.deliver import deliver

        return deliver(self, self.layout, self.path, window, context)

    def probe(self, context: FetchContext) -> str:
        from billing_assets.connector.exports.deliver import probe

        return probe(self, self.layout, self.path, context)


def cloud_table(name: str, description: str, reports: str) -> Table:
    columns = {column: (kind, text.replace("The export's", "FOCUS's")) for column, (kind, text) in STORED.items()}
    return raw_table(name, description, {**columns, "report": ("string", f"The kind of export: {reports}.")})


def focus_layout(cloud: str, table: Table, recognize: Callable[[Sequence[str]], str | None]) -> Layout:
    """The cloud's FOCUS export. A marketplace purchase stays with the cloud, whoever it names as its provider."""
    is_ours = " or ".join(
        f"regexp_matches({name}, '(?i)^({_NAMES[cloud]})')" for name in ("provider", "invoice_issuer", "host")
    )
    advice = " ".join(f"when '{other}' then {DUCKDB.text(use_source(other))}" for other in _NAMES)
    advice = f"case {vendor_of('provider')} {advice} else {DUCKDB.text(use_source('focus'))} end"
    foreign = refusal("'it is a FOCUS export of '", "provider", "'. '", advice)
    return replace(
        LAYOUT,
        table=table,
        columns={**LAYOUT.columns, "host": Column("string", "HostProviderName")},
        derived={
            **LAYOUT.derived,
            "vendor": f"case when {is_ours} then '{cloud}' else {foreign} end",
            "cost_basis": "null",
            "report": DUCKDB.text(BOTH_MEASURES),
        },
        recognize=recognize,
        is_increment="false",
        report="report",
    )


def native_layout(focus: Layout, what: str, columns: Mapping[str, Column], derived: Mapping[str, str]) -> Layout:
    """A report of the cloud's own. What it neither reads nor derives is null."""
    blank = {name: "null" for name in focus.content if name not in columns}
    alike = {name: focus.derived[name] for name in ("invoice_month", "account", "sub_account", "currency")}
    return replace(focus, what=what, columns=columns, derived={**blank, **alike, **derived}, adapt=None)


def labels_of(values: Mapping[str, str]) -> str:
    """SQL for a JSON object of the values that are not null, or null without any."""
    members = [f"to_json({DUCKDB.text(key)}) || ':' || to_json({value})" for key, value in values.items()]
    return f"nullif('{{' || concat_ws(',', {', '.join(members)}) || '}}', '{{}}')" if members else "null"


def category_of(name: str, categories: Mapping[str, Sequence[str]]) -> str:
    """SQL for the FOCUS service category that lists the name."""
    lookup = {each: category for category, names in categories.items() for each in names}
    return f"map {lookup}[{name}]"
