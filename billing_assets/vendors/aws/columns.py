"""How each of AWS's exports becomes FOCUS rows."""

import re
from dataclasses import replace

from billing_assets.connector.exports.kinds import CUR, FOCUS, kind_of_report, misplaced
from billing_assets.connector.exports.layout import Layout, Origin
from billing_assets.connector.files.columns import Column, folded
from billing_assets.vendors.aws import money
from billing_assets.vendors.focus.cloud import category_of, cloud_table, focus_layout, labels_of, native_layout

ROWS = cloud_table(
    "aws_cost_and_usage_raw",
    "Rows of AWS's exports, in FOCUS's terms. `cost` is billed and `effective_cost` amortized, in `currency`.",
    "`cur` (legacy), `cur2` or `focus`",
)

# Parquet and CUR 2.0 write `line_item_usage_amount`, which is the same name once folded.
_COLUMNS = {
    "invoice_id": Column("string", "bill/InvoiceId"),
    "account": Column("string", "bill/PayerAccountId"),
    "sub_account": Column("string", "lineItem/UsageAccountId"),
    "sub_account_name": Column("string", "lineItem/UsageAccountName"),
    "billing_period_start": Column("timestamp", "bill/BillingPeriodStartDate"),
    "usage_start": Column("timestamp", "lineItem/UsageStartDate", required=True),
    "usage_end": Column("timestamp", "lineItem/UsageEndDate"),
    "line_type": Column("string", "lineItem/LineItemType", required=True),
    "charge_description": Column("string", "lineItem/LineItemDescription"),
    "product_code": Column("string", "lineItem/ProductCode"),
    "product_name": Column("string", "product.product_name"),
    "sku": Column("string", "lineItem/UsageType"),
    "resource_id": Column("string", "lineItem/ResourceId"),
    "region": Column("string", "product/regionCode", ("product/region",)),
    "consumed_quantity": Column("numeric", "lineItem/UsageAmount"),
    "consumed_unit": Column("string", "pricing/unit"),
    "currency": Column("string", "lineItem/CurrencyCode", required=True),
    "reservation": Column("string", "reservation/ReservationARN"),
    "savings_plan": Column("string", "savingsPlan/SavingsPlanARN"),
    "tag_map": Column("labels", "tags", ("resource_tags",)),
    **money.COLUMNS,
}
_ONLY_IN_CUR_2 = {"product", "tags", "resourcetags", "discount", "lineitemusageaccountname"}
_TAG_COLUMN = re.compile(r"(?i)\s*resource[\W_]?tags[\W_](?:user[\W_])?(.*\S)\s*")
_SERVICE_CATEGORIES = {
    "AI and Machine Learning": ("AmazonBedrock", "AmazonSageMaker", "AmazonRekognition", "AmazonTextract"),
    "Analytics": ("AmazonAthena", "AmazonES", "AmazonKinesis", "AmazonMSK", "AmazonRedshift", "AWSGlue"),
    "Business Applications": ("AmazonSES",),
    "Compute": ("AmazonEC2", "AmazonECS", "AmazonEKS", "AmazonLightsail", "AWSLambda", "ComputeSavingsPlans"),
    "Databases": ("AmazonRDS", "AmazonDynamoDB", "AmazonElastiCache", "AmazonDocDB", "AmazonMemoryDB"),
    "Developer Tools": ("AmazonECR", "CodeBuild", "AWSCodePipeline"),
    "Identity": ("AmazonCognito",),
    "Integration": ("AmazonSNS", "AWSQueueService", "AWSEvents", "AmazonStates", "AmazonMQ"),
    "Management and Governance": ("AmazonCloudWatch", "AWSCloudTrail", "AWSConfig", "AWSSystemsManager"),
    "Networking": ("AmazonCloudFront", "AmazonRoute53", "AmazonVPC", "AWSELB", "AWSDataTransfer", "AmazonApiGateway"),
    "Security": ("awskms", "awswaf", "AWSSecretsManager", "AmazonGuardDuty", "AWSSecurityHub"),
    "Storage": ("AmazonS3", "AmazonEFS", "AmazonFSx", "AmazonGlacier", "AWSBackup"),
}
_ACCOUNT_NAME = labels_of({"account_name": "sub_account_name"})
_MONTHLY = "no row is for a day or less, so each month's cost falls on its first day. Export hourly or daily rows"


def _own_keys(tags: str) -> str:
    """`user:team`, `user_team` and `resourceTags/team` are all the tag `team`, so that rules outlast the format."""
    return f"""regexp_replace({tags}, '([{{,] *")(?:resourceTags/(?:user:)?|user[:_])', '\\1', 'g')"""


_FOCUS = focus_layout("aws", ROWS, lambda names: None)
_FOCUS = replace(
    _FOCUS,
    derived={**_FOCUS.derived, "labels": _own_keys("labels"), "project_labels": _ACCOUNT_NAME},
    exports_whole_accounts=True,
)


def _adapt(origin: Origin) -> Layout:
    if kind_of_report(origin.columns) is FOCUS:
        return _FOCUS
    present = set(map(folded, origin.columns))
    # The legacy report has a column for each tag, and only for those of that month.
    keys = {name: found[1] for name in origin.columns if (found := _TAG_COLUMN.fullmatch(name))}
    tags = {f"tag_{number}": Column("string", name) for number, name in enumerate(keys)}
    tag_columns = labels_of({keys[column.name]: alias for alias, column in tags.items()})
    derived = money.derived(present) | {
        "vendor": "'aws'",
        "provider": "'AWS'",
        "service": "coalesce(product_name, product_code)",
        "service_category": category_of("product_code", _SERVICE_CATEGORIES),
        "commitment_discount_id": "coalesce(savings_plan, reservation)",
        "labels": f"coalesce({_own_keys('tag_map')}, {tag_columns})",
        "project_labels": _ACCOUNT_NAME,
        "report": "'cur2'" if present & _ONLY_IN_CUR_2 else "'cur'",
    }
    return replace(
        native_layout(_FOCUS, CUR.name, _COLUMNS | tags, derived),
        recognize=lambda names: misplaced(names, CUR, "AWS's"),
        by_month=money.by_month(present),
        shared=money.kind_of_line(present),
        notes_if_absent={"if(usage_end > usage_start + interval 25 hour, null, 1)": _MONTHLY},
    )


LAYOUT = replace(_FOCUS, columns={**_FOCUS.columns, **{f"cur_{n}": c for n, c in _COLUMNS.items()}}, adapt=_adapt)
