"""`[[fixed_fees]]`: vendors with no API, as a monthly or yearly amount from the settings."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from billing_assets.connector.delivery import Delivery, Record, joined, json_batch
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.vendors.fixed_fees.fee import Fee
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

FEES = raw_table(
    "fixed_fees_days_raw", "The monthly fees in force on each day, and the yearly ones due on it.", PAYLOAD
)


class FixedFees(Source):
    type = "fixed_fees"
    raw_tables = (FEES,)
    is_estimated = True
    lag = timedelta(days=-1)  # a day's share is known as soon as the day begins
    is_typed_in = True

    fixed_fees: tuple[Fee, ...]

    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        """Every day, whatever the window: an edit to a fee holds for them all, and reading them costs nothing."""
        history = Window.inclusive(context.settings.start_date, context.today)
        records: dict[str, list[Record]] = defaultdict(list)
        for fee in self.fixed_fees:
            records[fee.vendor] += _with_rates(fee, history, context)
        # A vendor that was taken out of the settings gets empty days, which clears its cost.
        stored = context.history[FEES.name]
        batches = []
        for vendor in sorted({*records, *(part.vendor for part in stored)}):
            # A yearly fee that was paid before `start_date`, or no longer is, changes the later days too.
            paid = {each.usage_date for each in records[vendor] if each.prepaid_until}
            paid |= {part.usage_date for part in stored if part.vendor == vendor and part.prepaid_until}
            days = sorted({*history, *(day for day in paid if day < history.start)})
            batches.append(json_batch(FEES, vendor, days, records[vendor], lambda day: True, scope=vendor))
        return Delivery([joined(FEES, batches)])

    def probe(self, context: FetchContext) -> str:
        return f"{len(self.fixed_fees)} in the settings"


def _with_rates(fee: Fee, window: Window, context: FetchContext) -> Iterator[Record]:
    """A missing rate fails this source alone. In the build it would stop every other."""
    for record in fee.records(window):
        if context.settings.units_per_usd(fee.currency, record.usage_date) is None:
            raise SourceError(
                f'the fee of {fee.vendor} has no rate. Add [[currency_rates]] with currency = "{fee.currency}", '
                f"per_usd and from = {record.usage_date} or earlier to {context.settings.file.name}."
            )
        yield record


SOURCE = FixedFees
