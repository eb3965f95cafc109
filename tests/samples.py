"""Small billing files, copies of sites and a loopback Slack, for tests of the pipeline as a whole."""

import json
import shutil
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from filelock import FileLock

from tests.harness import Site

FOCUS_HEADER = (
    "BilledCost,BillingCurrency,BillingAccountId,SubAccountId,BillingPeriodStart,BillingPeriodEnd,"
    "ChargePeriodStart,ChargePeriodEnd,ChargeCategory,ProviderName,InvoiceIssuerName,ServiceName,ResourceId"
)


def focus_csv(costs, provider="AWS", resource="i-1"):
    """One usage row for each day in a mapping of days to dollars."""
    lines = [FOCUS_HEADER]
    for day, cost in costs.items():
        month = day.replace(day=1)
        times = [month, (month + timedelta(31)).replace(day=1), day, day + timedelta(1)]
        stamps = ",".join(f"{time}T00:00:00Z" for time in times)
        lines.append(f"{cost},USD,payer,shop-prod,{stamps},Usage,{provider},{provider},Compute,{resource}")
    return "\n".join(lines) + "\n"


def copy_of(site, folder):
    """Of a site that other test processes may be reading."""
    with FileLock(f"{site.project.settings.duckdb_path}.lock"):
        return Site(shutil.copytree(site.folder, folder / "copy"), site.now)


def dump_derived(site):
    """Every fact and mart, without the load ids that differ from run to run."""
    tables = site.query(
        "select schema_name || '.' || table_name as name from duckdb_tables() "
        "where schema_name in ('billing_norm', 'billing_attrib', 'billing_marts') order by 1"
    )
    with site.project.warehouse() as warehouse:
        rows = "select columns(lambda c: c != 'load_id') from {} order by all"
        return {table["name"]: warehouse.query(rows.format(table["name"])) for table in tables}


@contextmanager
def slack_webhook():
    """Yields the webhook's URL and the list that its messages are added to."""
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.dumps(json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(200)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/services/T0/B0/webhook-secret", messages
        server.shutdown()
