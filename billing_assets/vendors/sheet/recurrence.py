"""Which bills follow one another, and so which are expected again.

People reword a description and type a date some days off, so a bill is matched by when it comes, and not by name.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

from billing_assets.connector.bills import Bill
from billing_assets.core.days import DAY, months_after
from billing_assets.vendors.sheet.companies import company_of
from billing_assets.vendors.sheet.entries import Entry

_ON_TIME = 4 * DAY
_NEAR = 10 * DAY
_EARLY_RENEWAL = 45 * DAY
_USUAL_MONTHS = (1, 3, 12)
_LAPSE = 93 * DAY
"""A bill has ended once the sheet has others dated this long after it was due. An untouched sheet ends nothing."""


def with_recurrence(entries: Sequence[Entry], ended: Collection[str], today: date) -> list[Bill]:
    """The entries' bills, in the same order, with `every_months` and `closed_on` settled."""
    bills = [entry.bill for entry in entries]
    companies: dict[str, list[int]] = {}
    for place in sorted(range(len(bills)), key=lambda place: (bills[place].first_day, -bills[place].amount)):
        companies.setdefault(company_of(bills[place].vendor), []).append(place)
    kept_through = max((bill.billed_on for bill in bills if bill.billed_on <= today), default=date.min)
    for places in companies.values():
        for place, bill in zip(places, _chained([bills[place] for place in places]), strict=True):
            if bill.every_months and (entries[place].is_last or (bill.vendor in ended and not bill.closed_on)):
                bill = replace(bill, closed_on=bill.counts_from)
            elif bill.every_months and not bill.closed_on and bill.renewal().billed_on + _LAPSE < kept_through:
                bill = replace(bill, closed_on=bill.renewal().counts_from)
            bills[place] = bill
    return bills


def _chained(ordered: Sequence[Bill]) -> list[Bill]:
    """One vendor's bills, each closed by the one that follows it."""
    # A refund has the period of what it refunds, and so says nothing of what is to come.
    bills = [replace(bill, every_months=0) if bill.amount < 0 else bill for bill in ordered]
    unfollowed: list[int] = []
    for place, bill in enumerate(bills):
        # One with no period is matched for a year.
        unfollowed = [
            n for n in unfollowed if bills[n].every_months or (bill.first_day - bills[n].first_day).days < 372
        ]
        fits = [(*fit, n) for n in unfollowed if (fit := _fit(bills[n], bill))]
        if fits:
            *_, months, earlier = min(fits)
            bills[earlier] = replace(bills[earlier], closed_on=bill.counts_from)
            bills[place] = replace(bill, every_months=bill.every_months or months)
            unfollowed.remove(earlier)
        unfollowed.append(place)
    for place in unfollowed:
        # The vendor's bills for the next period are in, and this one is not among them: two lines became one.
        if (bill := bills[place]).every_months:
            due = bill.renewal().first_day - _ON_TIME
            later = [each for each in bills if each.every_months == bill.every_months and each.first_day >= due]
            bills[place] = replace(bill, closed_on=later[0].counts_from) if later else bill
    return bills


def _fit(old: Bill, new: Bill) -> tuple[bool, bool, int, float, int] | None:
    """How well `new` follows `old`, the best first, and last after how many months. None if it does not."""
    if (old.amount < 0) != (new.amount < 0):
        return None
    is_same_service = old.service.casefold() == new.service.casefold()
    smaller, larger = sorted(map(abs, (old.amount, new.amount)))
    is_alike = old.currency == new.currency and larger <= 2 * smaller
    is_new_term = bool(old.every_months and new.every_months and old.every_months != new.every_months)
    if is_new_term and not is_same_service:
        return None
    for months in [old.every_months] if old.every_months else _USUAL_MONTHS:
        late = new.first_day - months_after(old.first_day, months)
        if not old.every_months:
            follows = is_alike and abs(late) <= _ON_TIME
        elif new.every_months:
            early = _EARLY_RENEWAL if months >= 12 and is_alike else _NEAR if is_alike or is_same_service else _ON_TIME
            follows = late >= -early
        else:
            # A one-off purchase from the same vendor is not its next bill.
            follows = (is_alike and late >= -_NEAR) or (is_same_service and not old.is_spread and abs(late) <= _ON_TIME)
        if follows:
            doubt = is_new_term or not old.every_months or abs(late) > _NEAR
            return doubt, not is_same_service, abs(late) // _ON_TIME, float(larger - smaller), months
    return None
