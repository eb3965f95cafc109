"""What every query that we send to BigQuery carries, from Python and from dbt alike, and staying under its cap."""

import logging
import re
from collections.abc import Callable
from typing import TypeVar

from billing_assets.config.warehouse import WarehouseSettings
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import BillingError

log = logging.getLogger(__name__)

T = TypeVar("T")

# dbt_project.yml sets the same label through its query comment.
QUERY_LABELS = {"app": "billing-assets"}


def is_over_byte_cap(message: str) -> bool:
    """dbt passes on only the text of BigQuery's error."""
    return "bytesBilledLimitExceeded" in message or "limit for bytes billed" in message


def explain_byte_cap(message: str, settings: WarehouseSettings) -> str:
    if not is_over_byte_cap(message):
        return message
    advice = "Raise that setting."
    if needed := re.search(r"(\d+) or higher required", message):
        advice = f"Set it to {2 * int(needed[1]):_}: twice what this query needs, as the next may need more."
    return (
        f"a query would read more than `warehouse.maximum_bytes_billed` ({settings.maximum_bytes_billed:,}) "
        f"and was not billed. {advice} {message}"
    )


def under_byte_cap(window: Window, work: Callable[[Window], T], most_days: int | None = None) -> list[T]:
    """Do the work in consecutive parts of the window, oldest first, halving them whenever the cap refuses one.

    Trying is the test: a refused query is free, and a build's later statements cannot be estimated before it runs.
    """
    results, days = [], most_days or len(window)
    while part := window & Window(window.start, window.start + days * DAY):
        try:
            results.append(work(part))
        except BillingError as error:
            if len(part) == 1 or not is_over_byte_cap(str(error)):
                raise
            days = (len(part) + 1) // 2
            log.info("%s is over the byte cap; going on with %d days at a time", part, days)
        else:
            window = Window(part.end, window.end)
    return results
