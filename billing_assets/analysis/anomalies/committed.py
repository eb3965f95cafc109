"""How much of a change in usage is only more or less use of commitments, which cost the same either way."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from statistics import median

from billing_assets.core.money import ZERO
from billing_assets.warehouse.interface import Row


def change_in_use(rows: Sequence[Row], place: Mapping[str, str], day: date, usual_days: Sequence[date]) -> Decimal:
    """`rows` are the vendor's. Only a commitment that was held both then and now counts, so a purchase is news.

    Cover that only came over from other usage has left that usage on demand. So the commitment's own use is the limit.
    """
    here: dict[str, dict[date, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    used: dict[str, dict[date, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for row in rows:
        if name := row["commitment_id"]:
            is_idle = (row["resource_id"] or "").lower() == name.lower()  # as FOCUS books it
            used[name][row["usage_date"]] += ZERO if is_idle else row["usage"]
            here[name][row["usage_date"]] += row["usage"] if place.items() <= row.items() else ZERO
    total = ZERO
    for name, days in used.items():
        held = [each for each in usual_days if each in days]
        if day in days and 2 * len(held) > len(usual_days):
            changes = (daily[day] - median(daily[each] for each in held) for daily in (here[name], days))
            total += median([ZERO, *changes])  # the smaller, or nothing if they go different ways
    return total
