"""Telling staging which days of an account have both an export of billed cost and one of amortized cost."""

from collections.abc import Collection
from itertools import product

from billing_assets.connector.delivery import Slice
from billing_assets.connector.exports.draft import Key
from billing_assets.connector.exports.memo import Memo
from billing_assets.connector.exports.summary import content_hash
from billing_assets.core.days import Window


def paired_days(memo: Memo, window: Window, stored: Collection[Key]) -> list[Slice]:
    """An empty slice with the scope `paired <account>` for each such day that has none yet.

    Rows cannot show this: an export has none for a day on which all was paid for already.
    """
    amortized, billed = ([each for each in memo.exports if each.is_amortized == kind] for kind in (True, False))
    pairs = {
        (day, f"paired {account}", vendor)
        for one, other in product(amortized, billed)
        for day in window
        if one.has_begun(day) and other.has_begun(day)
        for account, vendor in product(set(one.accounts) & set(other.accounts), one.vendors)
    }
    new = sorted(each for each in pairs if each[:2] not in stored)
    return [Slice(day, vendor, content_hash([]), 0, False, scope) for day, scope, vendor in new]
