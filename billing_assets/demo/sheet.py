"""The sample company's sheet of bills, as someone keeps it: a title, a monthly, a yearly and a euro bill, a total."""

from pathlib import Path

from billing_assets.core.days import DAY, Window, months_after
from billing_assets.demo.company import Company
from billing_assets.demo.exports import write_if_changed

_MONTHLY = {3: ("Sentry", "Team plan", "$", 26), 12: ("Hetzner", "Build server", "€", 39)}
"""By the day of the month on which each is billed."""
_YEARLY_USD = 480


def write_files(folder: Path, company: Company) -> None:
    signed_up, bills = company.start_date - 100 * DAY, []
    for day in Window(signed_up, company.days.end):
        if day == months_after(signed_up, 12 * (day.year - signed_up.year)):
            bills.append(("Tailscale", day, "Starter plan", "$", _YEARLY_USD, 12))
        if day.day in _MONTHLY:
            vendor, what, sign, amount = _MONTHLY[day.day]
            bills.append((vendor, day, what, sign, amount, 1))
    lines = ["Software bills,,,,", ",,,,", "Supplier,Invoice date,For,Total,Months"]
    lines += [f"{vendor},{day},{what},{sign}{amount}.00,{months}" for vendor, day, what, sign, amount, months in bills]
    lines.append(f"Total in dollars,,,{sum(bill[4] for bill in bills if bill[3] == '$')}.00,")
    write_if_changed(folder / "sheet" / "bills.csv", "\n".join(lines) + "\n")
