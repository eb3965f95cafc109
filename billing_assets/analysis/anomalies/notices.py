"""Single events that a vendor's total can hide: a new service, a new vendor, an unusual fee."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH, Incident
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS, MIN_HISTORY_DAYS, Amounts, Floor, Part, Series
from billing_assets.analysis.anomalies.siblings import is_moved_work
from billing_assets.analysis.seasonality import month_before
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO

_NEW_FOR_DAYS = 7
_NEW_FEE_HISTORY_DAYS = 35
_MUCH_LARGER = Decimal("1.5")


@dataclass(frozen=True)
class Notice:
    kind: Literal["new_service", "new_vendor", "fee"]
    name: str
    found: AnomalousDay
    paid_ahead: Decimal | None = None
    """For a prepaid fee, the payment. `found` then holds its daily share, and that of the day before."""


def find_notices(series: Series, window: Window, floor: Floor, episodes: Sequence[Episode] = ()) -> list[Notice]:
    new = [*_new_vendor(series, window, floor), *_new_services(series, window, floor, episodes)]
    return [*new, *_unusual_fees(series, window, floor)]


def outlasting(series: Series, muted: Incident, end: date, window: Window, floor: Floor) -> Iterator[Notice]:
    """A muted notice of a new service or vendor again, if it still costs in the week from the mute's `end`."""
    amounts = series.services.get(muted.service, {}) if muted.service else series.with_fees()
    day = _first_material(amounts, Window(end, end + _NEW_FOR_DAYS * DAY), floor)
    if day and day in window:
        kind: Literal["new_service", "new_vendor"] = "new_service" if muted.service else "new_vendor"
        yield Notice(kind, muted.service or series.vendor, _found(series, day, ZERO, amounts))


def _new_services(series: Series, window: Window, floor: Floor, episodes: Sequence[Episode]) -> Iterator[Notice]:
    """Services that are new, but for one that took over another's work, or whose incident's message names it."""
    for service, amounts in series.services.items():
        for day in window:
            if amounts.get(day, ZERO) <= 0 or amounts.get(day - _NEW_FOR_DAYS * DAY):
                continue
            first = min(each for each in Window.ending(day, LOOK_BACK_DAYS + 1) if amounts.get(each))
            young = Window.inclusive(first, day)
            if (
                len(young) <= _NEW_FOR_DAYS
                and first not in series.relabelled_on
                and not series.fees.get(service, {}).get(first - DAY)  # a plan's first overage
                and day == _first_material(amounts, young, floor)
                and len(_history(series, day, before=first)) >= MIN_HISTORY_DAYS
                and not any(e.sign > 0 and e.days.start in young and e.service in (None, service) for e in episodes)
                and not is_moved_work(series, Part(service), [day], float(amounts[day]))
            ):
                yield Notice("new_service", service, _found(series, day, ZERO, amounts))


def _new_vendor(series: Series, window: Window, floor: Floor) -> Iterator[Notice]:
    if joined := series.joined_on:
        totals = series.with_fees()
        day = _first_material(totals, Window(joined, joined + _NEW_FOR_DAYS * DAY), floor)
        if day and day in window:
            yield Notice("new_vendor", series.vendor, _found(series, day, ZERO, totals))


def _unusual_fees(series: Series, window: Window, floor: Floor) -> Iterator[Notice]:
    """Fees well above the largest of the same name in two months, which suits monthly and daily fees alike."""
    for name, amounts in series.fees.items():
        paid = series.paid_ahead.get(name, {})
        for day in window:
            judged = paid if day in paid else amounts
            usual = _usual_if_passed(series, judged, day, floor)
            # A plan that changes at noon raises a daily share twice.
            if usual is None or _usual_if_passed(series, judged, day - DAY, floor) is not None:
                continue
            if day not in paid:
                yield Notice("fee", name, _found(series, day, usual, amounts))
            # Only what a prepayment adds is news: a renewal adds nothing, and a commitment's cost lands on usage.
            elif (amounts.get(day, ZERO) - (before := amounts.get(day - DAY, ZERO))) * DAYS_A_MONTH > floor.on(day):
                yield Notice("fee", name, _found(series, day, before, amounts), paid[day])


def _usual_if_passed(series: Series, amounts: Amounts, day: date, floor: Floor) -> Decimal | None:
    amount = amounts.get(day, ZERO)
    if amount <= floor.on(day) or amount < _MUCH_LARGER * amounts.get(day - DAY, ZERO):
        return None
    history = [each for each in _history(series, day, before=day) if each >= series.fees_known_from]
    usual = max([ZERO, *(amounts.get(each, ZERO) for each in history)])
    if usual:
        is_known = len(history) >= MIN_HISTORY_DAYS
    else:
        last_time = Window.ending(month_before(day) + DAY, 3)
        is_known = len(history) >= _NEW_FEE_HISTORY_DAYS and all(each in history for each in last_time)
    return usual if is_known and amount >= _MUCH_LARGER * usual and amount - usual > floor.on(day) else None


def _history(series: Series, day: date, before: date) -> list[date]:
    start = max(day - (LOOK_BACK_DAYS - 1) * DAY, series.comparable_from(day))
    return [each for each in Window(start, before) if each in series.usage and each not in series.partial]


def _first_material(amounts: Amounts, days: Window, floor: Floor) -> date | None:
    return next((day for day in days if amounts.get(day, ZERO) > floor.on(day)), None)


def _found(series: Series, day: date, expected: Decimal, amounts: Amounts) -> AnomalousDay:
    return AnomalousDay(day, expected, amounts[day], is_unfinished=day in series.unfinished)
