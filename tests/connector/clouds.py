"""Rows of AWS's and Azure's own reports, and the ways in which they are delivered."""

import io
import json
import re
import zipfile
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq

from tests.connector.exports import as_csv, june
from tests.connector.providers import packed, run_id

AWS = 'start_date = 2026-06-01\n[sources.aws]\npath = "in"\n'
AZURE = 'start_date = 2026-06-01\n[sources.azure]\npath = "in"\n'
ENROLLMENT = "/providers/Microsoft.Billing/billingAccounts/100"
_AMOUNTS = re.compile("Cost$|Fee|Commitment|Amount")


def cur_row(day, cost=1, kind="Usage", until=None, **columns):
    """In the legacy spelling, with `__` for a slash. `day` counts from 1 June 2026."""
    return {
        "identity/LineItemId": "same",
        "bill/PayerAccountId": "001111111111",
        "bill/BillingPeriodStartDate": f"{june(day).replace(day=1)}T00:00:00.000Z",
        "lineItem/UsageAccountId": "002222222222",
        "lineItem/LineItemType": kind,
        "lineItem/UsageStartDate": f"{june(day)}T00:00:00.000Z",
        "lineItem/UsageEndDate": f"{june(until or day + 1)}T00:00:00.000Z",
        "lineItem/ProductCode": "AmazonEC2",
        "lineItem/UsageType": "BoxUsage",
        "lineItem/CurrencyCode": "USD",
        "lineItem/UnblendedCost": cost,
        "lineItem/BlendedCost": 777,
        "product/ProductName": "Amazon Elastic Compute Cloud",
    } | {name.replace("__", "/"): value for name, value in columns.items()}


def cur_days(first, last, cost=1, **columns):
    return [cur_row(day, cost, **columns) for day in range(first, last + 1)]


def commitments_example(first, last):
    """A Savings Plan paid for a year ahead, and a reservation, both begin on a month's last day."""
    plan, reserved = {"savingsPlan/SavingsPlanARN": "plan"}, {"reservation/ReservationARN": "reserved"}
    recurring = {"savingsPlan/TotalCommitmentToDate": "24.00", "savingsPlan/UsedCommitment": "21.00"}
    unused = {"reservation/UnusedRecurringFee": "0.60", "reservation/UnusedAmortizedUpfrontFeeForBillingPeriod": 0}
    return [
        cur_row(last, "8760.00", "SavingsPlanUpfrontFee", last + 365, **plan),
        cur_row(last, 0, "SavingsPlanRecurringFee", **plan, **recurring),
        cur_row(last, "30.00", "SavingsPlanCoveredUsage", **plan, savingsPlan__SavingsPlanEffectiveCost="21.00"),
        cur_row(last, "-30.00", "SavingsPlanNegation", **plan),
        cur_row(last, "2.40", "RIFee", **reserved, **unused),
        cur_row(last, 0, "DiscountedUsage", **reserved, reservation__EffectiveCost="1.80"),
        cur_row(last, "1.25E1", **{"resourceTags/user:team": "web"}),
        cur_row(first, "-5.00", "Credit", last + 1),
        cur_row(first, "-2.00", "Refund", last + 1),
        cur_row(first, "876.79", "Tax", last + 1),
    ]


def snake_case(rows):
    """As legacy Parquet spells the columns."""
    return [{re.sub("[/:]_?", "_", re.sub("([A-Z])", r"_\1", k)).lower(): v for k, v in row.items()} for row in rows]


def cur_2(rows):
    """Tags and the product's name move into maps, and the account has a name."""

    def nested(row):
        tags = {name[14:]: row.pop(name) for name in list(row) if name.startswith("resource_tags_")}
        product = {"product_name": row.pop("product_product_name")}
        maps = {"resource_tags": json.dumps(tags), "product": json.dumps(product)}
        return row | maps | {"line_item_usage_account_name": "shop"}

    return list(map(nested, snake_case(rows)))


def as_parquet(rows):
    """Typed as AWS does: doubles, timestamps and maps."""

    def column(name, values):
        if name in ("product", "resource_tags"):
            return pa.array([list(json.loads(v).items()) for v in values], pa.map_(pa.string(), pa.string()))
        if name.endswith("_date") and "commitment" not in name:
            return pa.array(map(datetime.fromisoformat, values), pa.timestamp("ms"))
        is_amount = _AMOUNTS.search(name.title())
        return pa.array([float(v or 0) for v in values] if is_amount else [v or "" for v in values])

    names = dict.fromkeys(name for row in rows for name in row)
    pq.write_table(pa.table({n: column(n, [row.get(n) for row in rows]) for n in names}), file := io.BytesIO())
    return file.getvalue()


def zipped(**files):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as inside:
        for name, text in files.items():
            inside.writestr(name, text)
    return archive.getvalue()


def legacy(parts, at, overwrite=False, form="csv.gz", report="cur"):
    """June's delivery of the legacy report, the manifest last."""
    month, run = f"{report}/20260601-20260701/", "" if overwrite else f"{run_id(at)}/"
    folder = f"{report}/{report}/year=2026/month=6/" if form == "parquet" else month + run
    write = {"csv.gz": packed, "csv.zip": lambda rows: zipped(rows=as_csv(rows))}.get(form)
    files = {
        f"{folder}{report}-{n:05}.{form}": write(rows) if write else as_parquet(snake_case(rows))
        for n, rows in enumerate(parts, 1)
    }
    period = {"start": "20260601T000000.000Z", "end": "20260701T000000.000Z"}
    manifest = {"assemblyId": run_id(at), "billingPeriod": period, "reportKeys": [f"cost/{name}" for name in files]}
    return files | {f"{month}{place}{report}-Manifest.json": json.dumps(manifest) for place in (run, "")}


def ea_row(day, cost=1, **columns):
    return {
        "BillingAccountId": "100",
        "BillingProfileId": "100",
        "SubscriptionId": "shop",
        "SubscriptionName": "Shop",
        "Date": f"{june(day):%m/%d/%Y}",
        "MeterCategory": "Virtual Machines",
        "ResourceId": "/VM",
        "Quantity": 24,
        "CostInBillingCurrency": cost,
        "BillingCurrencyCode": "USD",
        "ChargeType": "Usage",
        "PricingModel": "OnDemand",
    } | columns


def ea_days(first, last, cost=1, **columns):
    return [ea_row(day, cost, **columns) for day in range(first, last + 1)]


def reservation(first, last, on_demand=10, bought=1):
    """The actual and the amortized rows of a year's reservation of $365, beside other usage."""
    order = {"PricingModel": "Reservation", "ProductOrderId": "Order", "ResourceId": "/reserved"}
    terms = {"ChargeType": "Purchase", "Frequency": "OneTime", "Term": 12, "SubscriptionId": "buyer", "Quantity": 1}
    others = ea_days(first, last, on_demand) if on_demand else []
    actual = [ea_row(bought, 365, **order | terms), *others, *(others and ea_days(first, last, 0, **order))]
    unused = order | {"ChargeType": "UnusedReservation", "SubscriptionId": ""}
    return actual, others + ea_days(first, last, 1, **(order if on_demand else unused))
