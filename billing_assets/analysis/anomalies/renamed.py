"""The days that a source took with it when it was renamed, and that its new name has not delivered."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from billing_assets.analysis.anomalies.episode import Episode
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS
from billing_assets.connector.source import Source
from billing_assets.core.days import DAY, Window
from billing_assets.warehouse.interface import Row

_LONGEST_HANDOVER = LOOK_BACK_DAYS * DAY


@dataclass(frozen=True)
class Owed:
    days: Window
    last_day: date
    """The last that the old source delivered."""

    def unknown_days(self, recorded: Iterable[Episode]) -> Window:
        """Through the closing of the last episode that the old source may have had a part in.

        After it the vendor's other sources are judged by themselves, or no new rise would have a baseline.
        """
        ends = (e.closed_on + DAY if e.closed_on else date.max for e in recorded if e.days.start <= self.last_day)
        return self.days & Window(date.min, max(ends, default=date.min))


def owed_days(sources: Sequence[Source], loads: Sequence[Row], now: datetime) -> dict[str, list[Owed]]:
    """By vendor, from the first day of a source that has left the settings to the first of one that followed it.

    Nothing records a rename. A source follows another if it may carry its vendor, and began soon after its last load
    or has yet to begin. `loads` are from `read_first_loads`.
    """
    owed, names = defaultdict(list), {each.name for each in sources}
    feeds: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in loads:
        feeds[row["source"], row["vendor"]].append(row)
    watched = [each for each in sources if each.role == "cost" and not each.is_typed_in]
    heard = {name for name, _ in feeds}
    for (name, vendor), old in feeds.items():
        if name in names:
            continue
        left_at = max(row["last_loaded_at"] for row in old)
        last_day = min(max(row["last_usage_date"] for row in old), left_at.date())  # a fee may be dated ahead
        for source in watched:
            new = feeds.get((source.name, vendor), ())
            may_carry = new or (source.name not in heard and source.vendor in (None, vendor))
            began_at = min((row["loaded_at"] for row in new), default=now)
            if may_carry and left_at < began_at <= left_at + _LONGEST_HANDOVER:
                owed[vendor].append(Owed(Window(_first_day(old), _first_day(new)), last_day))
    return dict(owed)


def _first_day(loads: Iterable[Row]) -> date:
    return min((row["usage_date"] for row in loads), default=date.max)
