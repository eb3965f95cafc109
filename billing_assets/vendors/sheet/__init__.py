"""Bills that are kept in a spreadsheet, or a vendor's own CSV of usage."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from billing_assets.connector.delivery import Delivery
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.days import DAY, Window
from billing_assets.vendors.sheet.columns import ROWS
from billing_assets.vendors.sheet.options import SheetOptions


class Sheet(Source, SheetOptions):
    type = "sheet"
    raw_tables = (ROWS,)

    @property
    def keeps_bills(self) -> bool:
        return self.kind == "bills"

    # Other types fix these two for all their sources.
    @property
    def is_typed_in(self) -> bool:  # type: ignore[override]
        return self.keeps_bills

    @property
    def lag(self) -> timedelta:  # type: ignore[override]
        return (0 if self.keeps_bills else self.lag_days) * DAY

    def build_inputs(self) -> Mapping[str, Any]:
        return {"keeps_bills": self.keeps_bills}

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        from billing_assets.vendors.sheet.deliver import deliver

        return deliver(self, self, context)

    def probe(self, context: FetchContext) -> str:
        from billing_assets.vendors.sheet.deliver import probe

        return probe(self, context)


SOURCE = Sheet
