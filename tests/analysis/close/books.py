"""A small company whose June can be closed and then changed in every way."""

import csv
import json
from collections import defaultdict
from datetime import timedelta
from decimal import Decimal
from unittest import mock

from typer.testing import CliRunner

from billing_assets.cli.main import app
from tests.connector.exports import as_csv, as_jsonl, days, gcp_row

AMOUNTS = ("cost_usd", "amortized_cost_usd", "estimated_cost_usd", "tax_usd", "credits_usd", "usage_cost_usd")


class Books:
    """Change its attributes, then `run`. June: AWS $450, Hetzner €270 = $300, Figma $30, and Google $67 + $1."""

    def __init__(self, site):
        self.site = site
        self.start_date = "2026-05-25"
        self.sources = ["aws", "hetzner", "gcp"]
        self.rate = "0.9"
        self.fees = {"figma": 30}
        self.apps = {"db": "api", "vm": "web"}
        self.invoices = {}
        self.more = ""
        self.revenue = []
        self.aws = days(-6, 45, 10, ResourceId="vm") + days(-6, 45, 5, ResourceId="db")
        self.hetzner = days(-6, 45, 9, BillingCurrency="EUR", ProviderName="Hetzner", ResourceId="vm")
        credit = {"credits": [{"name": "Start-up", "type": "PROMOTION", "amount": -3}]}
        self.gcp = [gcp_row(day, 2) for day in range(-6, 46)] + [
            gcp_row(10, 4, **credit),
            gcp_row(30, 6, cost_type="tax"),
            gcp_row(31, 1, invoice={"month": "202606"}),  # before midnight in California
            gcp_row(1, 7, invoice={"month": "202605"}),
        ]

    def configure(self):
        kinds = {name: "gcp" if name == "gcp" else "focus" for name in self.sources}
        parts = [f"start_date = {self.start_date}", self.more]
        parts += [f'[sources.{name}]\ntype = "{kind}"\npath = "{name}/*"' for name, kind in kinds.items()]
        parts += ['[revenue]\npath = "revenue/*"'] if self.revenue else []
        parts += [f'[[currency_rates]]\ncurrency = "EUR"\nper_usd = {self.rate}']
        parts += [
            f'[[fixed_fees]]\nvendor = "{v}"\nmonthly_usd = {usd}\nfrom = 2026-01-01' for v, usd in self.fees.items()
        ]
        parts += [
            f'[[rules]]\nname = "{resource}"\nmatch = {{ resource_id = "{resource}" }}\nset = {{ app = "{name}" }}'
            for resource, name in self.apps.items()
        ]
        parts += [
            f'[[invoices]]\nvendor = "{vendor}"\nmonth = "2026-06"\ntotal_usd = {total}'
            for vendor, total in self.invoices.items()
        ]
        self.site.configure("\n".join(parts))

    def deliver(self):
        self.site.now += timedelta(minutes=1)
        self.configure()
        self.site.write("aws/bill.csv", as_csv(self.aws))
        self.site.write("hetzner/bill.csv", as_csv(self.hetzner))
        self.site.write("gcp/bill.jsonl", as_jsonl(self.gcp))
        if self.revenue:
            self.site.write("revenue/invoices.csv", as_csv(self.revenue))
        assert self.site.ingest() == {}

    def run(self):
        self.deliver()
        self.site.build()
        return self.site.check()

    def billing(self, *arguments):
        """The exit status, and all that the command said. It runs in this process, to keep the site's clock."""
        with mock.patch("billing_assets.project.load_project", lambda given: self.site.project):
            result = CliRunner().invoke(app, arguments)
        return result.exit_code, f"{result.output}{result.exception if result.exit_code else ''}"

    def report(self, name="close"):
        days = ["--month", "2026-06"] if name == "close" else ["--from", "2026-06-01", "--to", "2026-06-30"]
        status, said = self.billing("report", name, *days, "--format", "json")
        assert status == 0, said
        return json.loads(said)

    def csv(self, table):
        """Without the notes, which go to standard error."""
        status, said = self.billing("report", "close", "--month", "2026-06", "--format", "csv", "--table", table)
        assert status == 0, said
        notes = self.report()["notes"]
        return list(csv.DictReader(line for line in said.splitlines() if line not in notes))

    def alerts(self, prefix="close:"):
        return [alert for alert in self.site.alerts() if alert["alert_key"].startswith(prefix)]

    def current(self):
        """June by vendor and app, summed here from the fact's rows."""
        columns = "vendor, app, usage_date, invoice_month, charge_category, cost_basis, gross_cost_usd"
        rows = []
        for row in self.site.rows("billing_attrib.fact_cost_attributed", f"{columns}, cost_usd, amortized_cost_usd"):
            used_in, cost = f"{row['usage_date']:%Y-%m}", row["cost_usd"]
            amounts = dict.fromkeys(AMOUNTS, 0)
            if (row["invoice_month"] or used_in) == "2026-06":
                amounts = {
                    "estimated_cost_usd": cost * (row["cost_basis"] == "estimated"),
                    "tax_usd": cost * (row["charge_category"] == "tax"),
                    "credits_usd": cost - row["gross_cost_usd"],
                }
            rows.append(row | amounts | {"usage_cost_usd": cost * (used_in == "2026-06")})
        return summed(rows)


def summed(rows):
    sums = defaultdict(Decimal)
    for row in rows:
        for name in AMOUNTS:
            sums[row["vendor"], row["app"], name] += Decimal(row[name])
    return {key: amount for key, amount in sums.items() if amount}


def by(rows, *keys, amount="cost_usd"):
    sums = defaultdict(Decimal)
    for row in rows:
        sums[tuple(row[key] for key in keys) if len(keys) > 1 else row[keys[0]]] += Decimal(row[amount])
    return {key: round(total, 2) for key, total in sums.items()}
