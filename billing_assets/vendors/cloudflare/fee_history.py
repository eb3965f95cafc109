"""Where Cloudflare's fees begin to be known. It shows no period that ended before the first run."""

from collections import defaultdict
from datetime import date

from billing_assets.tables.loads import LOAD_LEDGER
from billing_assets.vendors.cloudflare import FEES, USAGE
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.window import Window


def fees_known_from(reader: Reader) -> dict[str, date]:
    """For each source that has days without their fees, the first day that has them all."""
    scopes: dict[str, list[Row]] = defaultdict(list)
    for row in reader.query(
        "select source, raw_table, min(usage_date) as first_day, min(loaded_at) as first_loaded "
        f"from {reader.table(LOAD_LEDGER)} where raw_table in ('{USAGE.short_name}', '{FEES.short_name}') "
        "group by source, raw_table, scope"
    ):
        scopes[row["source"]].append(row)
    known = {}
    for source, rows in scopes.items():
        start, first_run = min(row["first_day"] for row in rows), min(row["first_loaded"] for row in rows).date()
        # A subscription whose first period began after the first run really is new.
        firsts = [row["first_day"] for row in rows if row["raw_table"] == FEES.short_name]
        if late := [first for first in firsts if start < first <= first_run]:
            known[source] = max(late)
    return known


def describe_fee_gaps(reader: Reader, window: Window) -> list[str]:
    """For reports: those days count as delivered, since their usage is, so nothing else would say this."""
    return [
        f"{source} has no plan fees before {known}, since Cloudflare keeps none. Totals lack them unless they are "
        "under [[fixed_fees]], and a comparison can show them as a rise."
        for source, known in sorted(fees_known_from(reader).items())
        if window.start < known
    ]
