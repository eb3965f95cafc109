"""Acme, a made-up vendor with an API, as a private source."""

from datetime import date, timedelta

from billing_assets import connector

CHARGES = connector.raw_table("acme_charges_raw", "Acme's charges, as sent.", {"payload": "string"})


class Charge(connector.Shape):
    """Every field that the staging model casts is checked here, before anything is stored."""

    day: date
    product: str
    amount: connector.Amount


class Page(connector.Shape):
    charges: list[Charge]
    next: str | None


class Acme(connector.ApiSource):
    type = vendor = "acme"
    raw_tables = (CHARGES,)
    default_url = "https://api.acme.example/v1"
    lag = timedelta(hours=12)

    token_env: connector.EnvName = "ACME_API_TOKEN"  # each field is a key in billing.toml

    @property
    def permission(self):
        return "a token that may read billing"

    def reread_from(self, today):
        return today - timedelta(days=7)  # Acme corrects charges for a week

    def fetch(self, window, context):
        records = [
            connector.Record(charge.day, charge.payload(), connector.Stated("USD", charge.amount))
            for charge in self.charges(window, context)
        ]
        batch = connector.json_batch(CHARGES, self.vendor, window, records, lambda day: self.is_final(day, context.now))
        return connector.Delivery([batch])

    def probe(self, context):
        return f"{len(self.charges(connector.Window.ending(context.today, 3), context))} charges in the last 3 days"

    def charges(self, window, context):
        with self.connect(context) as client:
            pages = client.pages(
                lambda cursor: client.get("/charges", Page, {"from": window.start, "to": window.last, "page": cursor}),
                lambda page: (page.next is not None, page.next),
            )
            return [charge for page in pages for charge in page.charges]


SOURCES = [Acme]


def defs():
    """A function, so that reports and the dashboard, which import this file, do not import Dagster."""
    from my_assets import definitions

    return definitions
