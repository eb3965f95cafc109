"""The columns that we keep of Google's standard and detailed exports, and how files give them."""

from collections.abc import Sequence

from billing_assets.connector.exports.kinds import GOOGLE, misplaced
from billing_assets.connector.exports.layout import Layout
from billing_assets.connector.files.columns import Column, folded
from billing_assets.warehouse.tables.schema import raw_table

COLUMNS = {
    "account": Column("string", "billing_account_id"),
    "project": Column("string", "project.id"),
    "project_name": Column("string", "project.name"),
    "service_id": Column("string", "service.id"),
    "service": Column("string", "service.description"),
    "sku_id": Column("string", "sku.id"),
    "sku": Column("string", "sku.description"),
    "resource_name": Column("string", "resource.name"),
    "resource_global_name": Column("string", "resource.global_name"),
    "location": Column("string", "location.location"),
    "region": Column("string", "location.region"),
    "zone": Column("string", "location.zone"),
    "usage_start": Column("timestamp", "usage_start_time", required=True),
    "usage_end": Column("timestamp", "usage_end_time"),
    "export_time": Column("timestamp", "export_time"),
    "usage_amount": Column("numeric", "usage.amount_in_pricing_units"),
    "usage_unit": Column("string", "usage.pricing_unit"),
    "cost": Column("numeric", "cost", required=True),
    "cost_at_list": Column("numeric", "cost_at_list"),
    "credits": Column("credits", "credits"),
    "currency": Column("string", "currency", required=True),
    "units_per_usd": Column("numeric", "currency_conversion_rate"),
    "cost_type": Column("string", "cost_type"),
    "invoice_month": Column("string", "invoice.month"),
    "adjustment_id": Column("string", "adjustment_info.id"),
    "adjustment_type": Column("string", "adjustment_info.type"),
    "adjustment_description": Column("string", "adjustment_info.description"),
    "seller_name": Column("string", "seller_name"),
    "labels": Column("labels", "labels"),
    "project_labels": Column("labels", "project.labels"),
    "system_labels": Column("labels", "system_labels"),
    "tags": Column("labels", "tags"),
}

ROWS = raw_table(
    "gcp_billing_export_raw",
    "Rows of the Cloud Billing export. Net cost is `cost` plus `credit_amount`, in `currency`.",
    {
        **{name: column.stored for name, column in COLUMNS.items()},
        "credit_amount": ("numeric", "The sum of the row's credits, which is negative."),
        "file": ("string", "The file that the row came from, if it came from one."),
    },
)


def _recognize(names: Sequence[str]) -> str | None:
    if instead := misplaced(names, GOOGLE, "Google's billing export"):
        return instead
    if "creditsamount" in map(folded, names):
        return "an export joined to its credits, which repeats cost. Export the table as JSON lines or Parquet."
    return None


LAYOUT = Layout(
    table=ROWS,
    what="a Cloud Billing export",
    columns=COLUMNS,
    derived={
        "credits": "case when len(credits) > 0 then to_json(credits) end",
        "credit_amount": "case when len(credits) > 0 then list_sum([credit.amount for credit in credits]) else 0 end",
        "currency": "upper(currency)",
        "units_per_usd": "case when units_per_usd > 0 then units_per_usd end",
    },
    vendor="'gcp'",
    sub_account="project",
    resource="coalesce(resource_global_name, resource_name)",
    category="cost_type",
    is_usage="lower(cost_type) = 'regular'",
    is_increment="true",
    net_cost="cost + credit_amount",
    is_late=(
        "adjustment_id is not null or year(usage_start) * 100 + month(usage_start) < try_cast(invoice_month as integer)"
    ),
    recognize=_recognize,
    notes_if_absent={"credits": "no row has the column `credits`, so credits are unknown and net cost may be too high"},
)
