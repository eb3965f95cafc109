"""The currency that is written beside an amount, in a cell's format or in a column's name."""

import re
from collections.abc import Iterable

from billing_assets.core.errors import SourceError

_SIGNS = {
    "€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₪": "ILS", "ZŁ": "PLN", "KČ": "CZK", "US$": "USD", "A$": "AUD",
    "AU$": "AUD", "C$": "CAD", "CA$": "CAD", "NZ$": "NZD", "S$": "SGD", "HK$": "HKD", "MX$": "MXN", "R$": "BRL",
}  # fmt: skip
# The currencies that share a sign, and what it means where the sheet's own is none of them.
_SHARED: dict[str, tuple[tuple[str, ...], str | None]] = {
    "$": (("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "TWD", "ARS", "CLP", "COP"), "USD"),
    "¥": (("JPY", "CNY"), None),
    "KR": (("SEK", "NOK", "DKK", "ISK"), None),
}
_KNOWN = {"CHF", *_SIGNS, *_SIGNS.values(), *_SHARED, *(code for codes, _ in _SHARED.values() for code in codes)}
_SIGN = re.compile(r"(?i)(?<![a-z])(?:[a-z]{0,2}\$|(?:[a-z]{3}|kr|zł|kč)(?![a-z]))|[€£¥₹₩₪]")


def split_sign(cell: str) -> tuple[str, str | None]:
    """`€12` and `12 EUR` are the number, and the sign or code."""
    found = _SIGN.search(cell) if re.search(r"\d", cell) else None
    return (cell.replace(found[0], "", 1).strip(), found[0].upper()) if found else (cell, None)


def sign_in_format(number_format: str) -> str:
    """As in `[$€-407]#,##0.00` and `0.00 "CHF"`. The dollar that opens a bracket is not shown."""
    shown = re.sub(r"\[(?:\$([^\]-]*))?[^\]]*\]|[_*].", r" \1 ", number_format).replace("\\", "")
    return sign_in_name(shown) or ""


def sign_in_name(name: str) -> str | None:
    """As in `Total (EUR)`. Most words of three letters are no currency, so only well-known ones count."""
    return next((sign for sign in map(str.upper, _SIGN.findall(name)) if sign in _KNOWN), None)


def currencies_in(column: Iterable[str]) -> set[str]:
    """Its well-known signs and codes, if most of its cells are such."""
    cells = [cell.strip().upper() for cell in column if cell.strip()]
    known = [cell for cell in cells if cell in _KNOWN]
    return set(known) if 2 * len(known) > len(cells) else set()


def currency_code(written: str | None, usual: str, *, is_private: bool = False) -> str:
    """`usual` is the sheet's own currency, which also settles a sign that several share."""
    sign = (written or usual).upper().rstrip(".")
    if sign in _SHARED:
        codes, otherwise = _SHARED[sign]
        if code := usual if usual in codes else otherwise:
            return code
        raise SourceError(f"`{written}` could be {' or '.join(codes)}. Write the code, or set `currency`.")
    if not re.fullmatch("[A-Z]{3}", code := _SIGNS.get(sign, sign)):
        shown = "" if is_private else f"`{sign[:60]}` "
        raise SourceError(f"{shown}is not a currency. Write a code such as USD or EUR.")
    return code
