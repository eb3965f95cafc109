"""`[revenue]`: what each merchant is invoiced. Only the margin marts read it, so it enters no cost total."""

from datetime import timedelta

from billing_assets.connector.delivery import Delivery
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.days import DAY, Window
from billing_assets.vendors.revenue.options import RevenueOptions
from billing_assets.vendors.revenue.tables import REVENUE_LINES


class Revenue(Source, RevenueOptions):
    type = "revenue"
    vendor = "revenue"
    role = "revenue"
    raw_tables = (REVENUE_LINES,)

    @property
    def lag(self) -> timedelta:  # type: ignore[override]
        return self.lag_days * DAY

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        from billing_assets.vendors.revenue.deliver import deliver

        return deliver(self, self, context)

    def probe(self, context: FetchContext) -> str:
        from billing_assets.vendors.revenue.deliver import probe

        return probe(self, context)


SOURCE = Revenue
