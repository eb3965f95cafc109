"""How each of Azure's exports becomes FOCUS rows. `stg_azure` puts actual and amortized ones together."""

import re
from dataclasses import replace

from billing_assets.connector.exports.kinds import AZURE, FOCUS, kind_of_report, misplaced
from billing_assets.connector.exports.layout import AMORTIZED, Layout, Origin
from billing_assets.connector.files.columns import Column
from billing_assets.connector.files.values import refusal
from billing_assets.vendors.focus.cloud import category_of, cloud_table, focus_layout, labels_of, native_layout
from billing_assets.vendors.focus.columns import account_id, has_dollars

ROWS = cloud_table(
    "azure_cost_and_usage_raw",
    "Rows of Azure's exports, in FOCUS's terms. `cost` is billed and `effective_cost` amortized, in `currency`.",
    "`focus`, `actual`, or `amortized`, whose `cost` is 0",
)

_COLUMNS = {
    "publisher": Column("string", "PublisherName"),
    "invoice_id": Column("string", "InvoiceId"),
    "account": Column("string", "BillingAccountId"),
    "profile": Column("string", "BillingProfileId"),
    "sub_account": Column("string", "SubscriptionId", ("SubscriptionGuid",)),
    "sub_account_name": Column("string", "SubscriptionName"),
    "billing_period_start": Column("timestamp", "BillingPeriodStartDate"),
    "billing_period_end": Column("timestamp", "BillingPeriodEndDate"),  # its 30 or 31 shows the order of dates
    "usage_start": Column("timestamp", "Date", ("UsageDateTime",), required=True),
    "charge_type": Column("string", "ChargeType"),
    "pricing_model": Column("string", "PricingModel"),
    "frequency": Column("string", "Frequency"),
    "term": Column("string", "Term"),
    "order_id": Column("string", "ProductOrderId"),
    "benefit_id": Column("string", "ReservationId", ("benefitId",)),
    "charge_description": Column("string", "ProductName", ("Product",)),
    "service": Column("string", "MeterCategory"),
    "family": Column("string", "ServiceFamily"),
    "meter": Column("string", "MeterName", ("MeterId",)),
    "resource_id": Column("string", "ResourceId", ("InstanceName", "InstanceId")),
    "resource_name": Column("string", "ResourceName"),
    "resource_group": Column("string", "ResourceGroup", ("ResourceGroupName",)),
    "region": Column("string", "ResourceLocation"),
    "consumed_quantity": Column("numeric", "Quantity", ("UsageQuantity",)),
    "consumed_unit": Column("string", "UnitOfMeasure"),
    "amount": Column("numeric", "CostInBillingCurrency", ("Cost", "PreTaxCost"), required=True),
    "amount_in_usd": Column("numeric", "CostInUsd"),
    "currency": Column("string", "BillingCurrencyCode", ("BillingCurrency", "Currency"), required=True),
    "labels": Column("labels", "Tags"),
}
_SERVICE_CATEGORIES = {
    "AI and Machine Learning": ("AI + Machine Learning",),
    "Compute": ("Compute", "Containers"),
    "Databases": ("Databases",),
    **{
        name: (name,)
        for name in (
            *("Analytics", "Developer Tools", "Integration", "Internet of Things", "Management and Governance"),
            *("Networking", "Security", "Storage", "Web"),
        )
    },
}
_SUBSCRIPTION = labels_of({"subscription_name": "sub_account_name", "resource_group": "lower(resource_group)"})
_KIND = "lower(coalesce(charge_type, 'usage'))"
_IS_COMMITTED = (
    f"(starts_with({_KIND}, 'unused') or benefit_id is not null "
    "or replace(lower(pricing_model), ' ', '') in ('reservation', 'savingsplan'))"
)
# Only the order's id is the same on a purchase and on the usage that it covers.
_COMMITMENT = "lower(coalesce(order_id, benefit_id, 'unnamed'))"
# In an actual export, the usage that a commitment covers costs nothing, and what goes unused has no row.
_SHOWS_AMORTIZING = (
    f"bool_or(starts_with({_KIND}, 'unused') or ({_KIND} = 'usage' and {_IS_COMMITTED} and amount != 0))"
)
_UNNAMED_PART = (
    "'it is part of an amortized export, and its other parts may not show that. Copy its manifest.json too, "
    'or put "amortized" in the name of its folder.\''
)
# What a commitment's purchase buys: its term, or a month of it where it is paid monthly.
_MONTHS_BOUGHT = f"""case when {_KIND} = 'purchase' and {_IS_COMMITTED} then
    case when lower(frequency) = 'recurring' then 1
    when try_cast(term as integer) between 1 and 120 then try_cast(term as integer) end
end"""

_FOCUS = focus_layout("azure", ROWS, lambda names: None)
_FOCUS = replace(
    _FOCUS,
    columns={
        **_FOCUS.columns,
        "service": Column("string", "ServiceName", ("x_SkuMeterCategory",)),
        "invoice_id": Column("string", "InvoiceId", ("x_InvoiceId",)),
        "resource_group": Column("string", "x_ResourceGroupName"),
    },
    derived={
        **_FOCUS.derived,
        "resource_id": "lower(resource_id)",  # its case varies from row to row
        "list_cost": "nullif(list_cost, 0)",  # Azure's word for "no list price"
        "project_labels": _SUBSCRIPTION,
    },
    amount=f"case when report = '{AMORTIZED}' then effective_cost else cost end",
)


def _as_in_focus(prefix: str, column: str) -> str:
    """An id as Azure's FOCUS export writes it, so that rules and duplicates see one account in either."""
    return f"case when starts_with({column}, '/') then {column} else '{prefix}' || {account_id(column)} end"


_PROFILE = "case when profile is distinct from account then '/billingProfiles/' || profile end"
_DETAILS = {
    "vendor": "'azure'",
    "provider": "'Microsoft'",
    # An MCA is invoiced by billing profile. An EA repeats its enrollment there.
    "account": f"nullif(concat({_as_in_focus('/providers/Microsoft.Billing/billingAccounts/', 'account')}, "
    f"{_PROFILE}), '')",
    "sub_account": _as_in_focus("/subscriptions/", "sub_account"),
    "usage_end": f"usage_start + coalesce(to_months({_MONTHS_BOUGHT}), interval 1 day)",
    "charge_category": f"""case {_KIND}
        when 'purchase' then 'Purchase' when 'tax' then 'Tax' when 'credit' then 'Credit'
        when 'refund' then 'Adjustment' when 'roundingadjustment' then 'Adjustment' when 'adjustment' then 'Adjustment'
        else 'Usage'
    end""",
    "charge_frequency": "case lower(frequency) when 'onetime' then 'One-Time' when 'recurring' then 'Recurring' "
    "when 'usagebased' then 'Usage-Based' end",
    "service_category": category_of("family", _SERVICE_CATEGORIES),
    "sku": "coalesce(charge_description, meter)",
    # As in FOCUS, the resource of an unused commitment is the commitment.
    "resource_id": f"case when starts_with({_KIND}, 'unused') then {_COMMITMENT} else lower(resource_id) end",
    "region": "replace(lower(region), ' ', '')",
    "commitment_discount_id": f"case when {_IS_COMMITTED} then {_COMMITMENT} end",
    "cost": "case when is_amortized then 0 else amount end",
    "effective_cost": "amount",
    "cost_in_usd": "case when is_amortized then 0 * dollars else dollars end",
    "effective_cost_in_usd": "dollars",
    "project_labels": _SUBSCRIPTION,
    "report": f"case when is_amortized then '{AMORTIZED}' else 'actual' end",
}
_DOLLARS = f"case when upper(currency) != 'USD' and {has_dollars('amount')} then amount_in_usd end as dollars"


def _adapt(origin: Origin) -> Layout:
    """Actual and amortized exports have the same columns. The manifest tells them apart, else the name or the rows."""
    if kind_of_report(origin.columns) is FOCUS:
        return _FOCUS
    named = re.findall("amorti[sz]|actual", origin.dataset or origin.name.lower())
    by_month = {}
    if named and named[-1] != "actual":
        is_amortized = "true"
    elif origin.dataset:
        is_amortized = "false"
    else:
        by_month = {"shows_amortizing": _SHOWS_AMORTIZING}
        is_amortized = f"if(shows_amortizing, {refusal(_UNNAMED_PART) if origin.is_part else 'true'}, false)"
    return replace(
        native_layout(_FOCUS, AZURE.name, _COLUMNS, _DETAILS),
        recognize=lambda names: misplaced(names, AZURE, "Azure's"),
        by_month=by_month,
        shared=f"{is_amortized} as is_amortized, {_DOLLARS}",
    )


LAYOUT = replace(_FOCUS, columns={**_FOCUS.columns, **{f"own_{n}": c for n, c in _COLUMNS.items()}}, adapt=_adapt)
