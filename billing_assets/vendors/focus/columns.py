"""The FOCUS columns that we keep, across versions 1.0 to 1.4 and the draft names that OCI still uses."""

from dataclasses import replace

from billing_assets.connector.exports.kinds import FOCUS, misplaced
from billing_assets.connector.exports.layout import Layout
from billing_assets.connector.files.columns import Column
from billing_assets.connector.files.credits import NOT_CREDITS, credits_from_array
from billing_assets.connector.files.values import refusal
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.tables.schema import ColumnType, raw_table

_COLUMNS = {
    # While an export has both, the old column keeps a marketplace purchase with the cloud that bills it.
    "provider": Column(
        "string", "ProviderName", ("ServiceProviderName", "Provider", "PublisherName", "Publisher"), required=True
    ),
    "publisher": Column("string", "ServiceProviderName", ("PublisherName", "Publisher")),
    "invoice_issuer": Column("string", "InvoiceIssuerName", ("InvoiceIssuer",)),
    "invoice_id": Column("string", "InvoiceId"),
    "account": Column("string", "BillingAccountId"),
    "sub_account": Column("string", "SubAccountId"),
    "sub_account_name": Column("string", "SubAccountName"),
    "billing_period_start": Column("timestamp", "BillingPeriodStart"),
    "usage_start": Column("timestamp", "ChargePeriodStart", required=True),
    "usage_end": Column("timestamp", "ChargePeriodEnd"),
    "export_time": Column("timestamp", "x_ExportTime"),
    "charge_category": Column("string", "ChargeCategory"),
    "charge_class": Column("string", "ChargeClass"),
    "charge_description": Column("string", "ChargeDescription"),
    "service": Column("string", "ServiceName"),
    "service_category": Column("string", "ServiceCategory"),
    "sku": Column("string", "SkuId"),
    "resource_id": Column("string", "ResourceId"),
    "resource_name": Column("string", "ResourceName"),
    "region": Column("string", "RegionId", ("Region",)),
    "availability_zone": Column("string", "AvailabilityZone"),
    "commitment_discount_id": Column("string", "CommitmentDiscountId"),
    "consumed_quantity": Column("numeric", "ConsumedQuantity", ("UsageQuantity",)),
    "consumed_unit": Column("string", "ConsumedUnit", ("UsageUnit",)),
    "pricing_quantity": Column("numeric", "PricingQuantity"),
    "pricing_unit": Column("string", "PricingUnit"),
    "cost": Column("numeric", "BilledCost", required=True),
    "effective_cost": Column("numeric", "EffectiveCost"),
    "list_cost": Column("numeric", "ListCost"),
    "currency": Column("string", "BillingCurrency", required=True),
    "units_per_usd": Column("numeric", "x_CurrencyConversionRate"),
    "labels": Column("labels", "Tags", ("x_Labels",)),
    "cost_basis": Column("string", "x_CostBasis"),
}
# A migration adds columns at the end of the table.
_LATER_COLUMNS = {
    "cost_in_usd": Column("numeric", "x_BilledCostInUsd"),
    "charge_frequency": Column("string", "ChargeFrequency"),
    "line_reference": Column("string", "oci_ReferenceNumber"),
    "effective_cost_in_usd": Column("numeric", "x_EffectiveCostInUsd"),
    "credits": Column("string", "x_Credits"),
    "project_labels": Column("labels", "x_ProjectLabels"),
}

STORED: dict[str, tuple[ColumnType, str]] = {
    "vendor": ("string", "The provider in lower case, with one name for each of the large clouds."),
    "invoice_month": ("string", "The month of the billing period, as YYYY-MM."),
    **{name: column.stored for name, column in _COLUMNS.items()},
    "file": ("string", "The file that the row came from."),
    **{name: column.stored for name, column in _LATER_COLUMNS.items()},
}
ROWS = raw_table("focus_cost_and_usage_raw", "Rows of FOCUS files. `cost` is BilledCost, in `currency`.", STORED)

_CLOUDS = {
    "aws": ("amazon web services", "amazon web services, inc.", "amazon"),
    "azure": ("microsoft", "microsoft azure", "microsoft corporation"),
    "oci": ("oracle", "oracle cloud", "oracle cloud infrastructure"),
    "gcp": ("google", "google cloud", "google cloud platform"),
}
# Any provider may have a column of this name. Google's is a list, with keys in title case.
_GOOGLES_CREDITS = """
    replace(replace(replace(credits, '"Amount"', '"amount"'), '"Type"', '"type"'), '"Name"', '"name"')"""
_REFUSE_CREDITS = refusal("'credits `'", "left(credits, 80)", DUCKDB.text(f"` {NOT_CREDITS}"))
_DAYS = "(date_sub('hour', usage_start, usage_end) + 12) // 24"


def vendor_of(provider: str) -> str:
    clouds = " ".join(f"when lower({provider}) in {names} then '{cloud}'" for cloud, names in _CLOUDS.items())
    return f"case {clouds} else lower({provider}) end"


def account_id(column: str) -> str:
    """A changed id would count beside the same account's other exports instead of replacing them."""
    advice = "was rounded by a spreadsheet. Use the provider's file, or import that column as text."
    return rf"""case
        when not contains({column}, '.') and not contains({column}, '+') then {column}
        when regexp_full_match({column}, '\d([.,]\d+)?E\+\d+')
            then {refusal("'the account id `'", column, DUCKDB.text(f"` {advice}"))}
        else regexp_replace({column}, '^(\d+)\.0$', '\1')
    end"""


def has_dollars(amount: str) -> str:
    """Where Azure has no figure in dollars it may write 0."""
    return f"({amount}_in_usd != 0 or (abs({amount}) < 0.01 and {amount}_in_usd = 0))"


LAYOUT = Layout(
    table=ROWS,
    what="a FOCUS export",
    columns=_COLUMNS | _LATER_COLUMNS | {"draft_provider": Column("string", "Provider")},
    derived={
        "vendor": vendor_of("provider"),
        # A month that starts at midnight east of Greenwich starts on the day before in UTC.
        "invoice_month": "strftime(billing_period_start + interval 14 hour, '%Y-%m')",
        "account": account_id("account"),
        "sub_account": account_id("sub_account"),
        "line_reference": "coalesce(line_reference, case when draft_provider is not null then '' end)",
        "credits": f"case when starts_with(credits, '[') and credits != '[]' and json_valid(credits) "
        f"then to_json({credits_from_array(_GOOGLES_CREDITS, _REFUSE_CREDITS)}) end",
        "currency": "upper(currency)",
        "units_per_usd": "case when units_per_usd > 0 then units_per_usd end",
        # Without dollars for both costs, or a billed cost to take the rate from, the row needs a rate like any other.
        "cost_in_usd": f"case when upper(currency) != 'USD' and {has_dollars('cost')} "
        f"and (cost != 0 or coalesce(effective_cost, 0) = 0 or {has_dollars('effective_cost')}) then cost_in_usd end",
        "effective_cost_in_usd": f"case when {has_dollars('effective_cost')} then effective_cost_in_usd end",
    },
    vendor="vendor",
    sub_account="sub_account",
    resource="resource_id",
    category="charge_category",
    net_cost="cost",
    net_cost_usd="cost_in_usd",
    is_usage="lower(coalesce(charge_category, '')) not in ('purchase', 'tax', 'credit', 'adjustment') "
    "and lower(charge_frequency) is distinct from 'recurring'",
    # Google's table only grows, and OCI writes a file of the last hours several times a day.
    is_increment="case vendor when 'gcp' then export_time is not null "
    r"when 'oci' then line_reference is not null or regexp_matches(file, '\d{4}/\d\d/\d\d/') end",
    is_invoiced="invoice_id is not null",
    prepaid_until=f"case when coalesce(effective_cost, cost) != 0 and {_DAYS} > "
    f"if(lower(charge_category) = 'purchase', 1, 31) then cast(usage_start as date) + cast({_DAYS} as integer) end",
    incidental=tuple(name for name in _LATER_COLUMNS if name != "line_reference"),
    is_late="usage_start < billing_period_start or lower(charge_class) = 'correction'",
    recognize=lambda names: misplaced(names, FOCUS, "FOCUS"),
)


def with_provider(provider: str) -> Layout:
    """For files that name none. A row that does name one keeps it."""
    named = f"coalesce(provider, {DUCKDB.text(provider)})"
    return replace(
        LAYOUT,
        columns={**LAYOUT.columns, "provider": replace(_COLUMNS["provider"], required=False)},
        derived={**LAYOUT.derived, "provider": named, "vendor": vendor_of(named)},
    )
