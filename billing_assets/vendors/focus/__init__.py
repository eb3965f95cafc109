"""FOCUS files: OCI, Google, AWS, Azure and any other provider that writes the FinOps format."""

from datetime import timedelta
from typing import Any

from billing_assets.config.section import Text
from billing_assets.connector.delivery import Delivery
from billing_assets.connector.exports.layout import ExportSource, Layout
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.vendors.focus.columns import LAYOUT, ROWS, with_provider


class Focus(ExportSource):
    type = "focus"
    raw_tables = (ROWS,)
    lag = timedelta(hours=48)  # a day for the provider to meter it, and one more until the next export
    states_estimates = True

    path: Text
    append_only: bool = False
    """For a provider whose each file holds only what is new."""
    provider: Text | None = None
    """For files that name none."""

    @property
    def charges_by(self) -> str:
        return super().charges_by + (self.provider or "")

    @property
    def reading_settings(self) -> list[Any]:
        return [*super().reading_settings, *filter(None, [self.provider, self.append_only])]

    @property
    def layout(self) -> Layout:
        return with_provider(self.provider) if self.provider else LAYOUT

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        from billing_assets.connector.exports.deliver import deliver

        return deliver(self, self.layout, self.path, window, context, self.append_only)

    def probe(self, context: FetchContext) -> str:
        from billing_assets.connector.exports.deliver import probe

        return probe(self, self.layout, self.path, context)


SOURCE = Focus
