"""Where each bar of a waterfall lies. It is drawn sideways and in HTML, so that its names fit a phone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from billing_assets.core.money import HALF_A_CENT, ZERO

Row = Mapping[str, Any]


class Step(NamedTuple):
    row: Row
    left: str
    width: str
    tone: str
    """Only a true change is a rise or a fall. Days that are missing or still to come are set aside."""


def steps(rows: Sequence[Row]) -> Iterator[Step]:
    """The scale holds zero, so the two totals are in proportion."""
    ends = [ZERO, *(row["total_usd"] for row in rows)]
    least, span = min(ends), max(ends) - min(ends) or 1
    for row in rows:
        end, change = row["total_usd"], row["change_usd"]
        if change is not None and abs(change) < HALF_A_CENT:
            continue
        start = ZERO if change is None else end - change
        is_true_change = row["kind"] in ("service", "rest")
        tone = "" if change is None else "aside" if not is_true_change else "rise" if change > 0 else "fall"
        yield Step(row, f"{(min(start, end) - least) / span:.2%}", f"{abs(end - start) / span:.2%}", tone)
