"""Each provider's own layout. A delivery is its files by name, the manifest last."""

import gzip
import json
from uuid import NAMESPACE_OID, uuid5

from billing_assets.core.days import Window
from tests.connector.exports import as_csv, june

OCI_NAMES = {"ProviderName": "Provider", "RegionId": "Region", "ConsumedQuantity": "UsageQuantity"}


def packed(rows):
    return gzip.compress(as_csv(rows).encode() if rows else b"", mtime=0)


def run_id(at):
    return str(uuid5(NAMESPACE_OID, at.isoformat()))


def aws(parts, at, overwrite=False, month=None, export="focus"):
    period = f"BILLING_PERIOD={month or june(1):%Y-%m}"
    run = "" if overwrite else f"{at:%Y-%m-%dT%H:%M:%S.000Z}-{run_id(at)}/"
    files = {f"{export}/data/{period}/{run}{export}-{n:05}.csv.gz": packed(rows) for n, rows in enumerate(parts, 1)}
    manifest = json.dumps({"executionId": run_id(at), "dataFiles": [f"s3://bucket/cost/{name}" for name in files]})
    folders = dict.fromkeys([run, ""])
    return files | {f"{export}/metadata/{period}/{folder}{export}-Manifest.json": manifest for folder in folders}


def azure(parts, at, days=None, export="daily", kind="FocusCost"):
    days = days or Window.month_of(june(1)) & Window.inclusive(june(1), at.date())
    month = Window.month_of(days.start)
    folder = f"{export}/{month.start:%Y%m%d}-{month.last:%Y%m%d}/{run_id(at)}"
    files = {f"{folder}/part_{n}_0001.csv": as_csv(rows) for n, rows in enumerate(parts)}
    manifest = {
        "dataRowCount": sum(map(len, parts)),
        "exportConfig": {"resourceId": f"/providers/Microsoft.CostManagement/exports/{export}", "type": kind},
        "runInfo": {
            "submittedTime": f"{at:%Y-%m-%dT%H:%M:%S}.1234567Z",
            "runId": run_id(at),
            "startDate": f"{days.start}T00:00:00",
            "endDate": f"{days.last}T00:00:00Z",
        },
        "blobs": [{"blobName": f"cost/{name}", "byteCount": len(text.encode())} for name, text in files.items()],
    }
    return files | {f"{folder}/manifest.json": json.dumps(manifest)}


def oci(rows, at):
    rows = [{OCI_NAMES.get(key, key): value for key, value in row.items()} | {"Provider": "Oracle"} for row in rows]
    return {f"FOCUS Reports/{at:%Y/%m/%d}/0001{int(at.timestamp()):012}.csv.gz": packed(rows)}


def copy(site, files, only=None):
    for name in list(files) if only is None else [list(files)[n] for n in only]:
        site.write(f"in/{name}", files[name])
