"""A model of a month, changed at random and on purpose, against the causes that are found."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from billing_assets.analysis.close.alerts import alert_for
from billing_assets.analysis.close.basis import Basis, SourceBasis
from billing_assets.analysis.close.causes import find_changes
from billing_assets.analysis.close.journal import Entry, Statement, TieOut
from billing_assets.analysis.close.lines import MEASURES, BuiltLine, Key, total
from billing_assets.analysis.close.listing import list_changes
from billing_assets.config.close import CloseSettings
from billing_assets.core.money import ZERO, stored

MONTH, START, NOW = "2026-06", date(2026, 6, 1), datetime(2026, 7, 20, tzinfo=UTC)


@dataclass(frozen=True)
class Charge:
    source: str = "aws"
    resource: str = "a"
    amount: Decimal = Decimal(100)
    currency: str = "USD"
    day: int = 1
    invoice_month: str = MONTH
    is_estimate: bool = False
    rated_on: date | None = None


class Books:
    """Charges, rules and rates, with a closed month that is compared with them on demand."""

    def __init__(self, *charges):
        self.charges = list(charges)
        self.apps = {"a": "web", "b": "web", "c": "api"}
        self.rates = {date(2026, 1, 1): Decimal("0.9")}
        self.loads = Counter(aws=1, hetzner=1, fixed_fees=1)
        self.prices = "list"
        frozen = self.lines()
        tie_out = TieOut(("app",), total(frozen, MONTH)["cost_usd"], ZERO, "", (), {}, ())
        self.statement = Statement(MONTH, [Entry(MONTH, 1, NOW, self.basis(), tie_out)], tie_out, frozen, [])
        self.alerts = []

    def deliver(self, charge, position=None):
        self.loads[charge.source] += 1
        self.charges[slice(0, 0) if position is None else slice(position, position + 1)] = [charge]

    def basis(self):
        sources = {
            name: SourceBasis(name == "fixed_fees", START, None, self.prices, loads)
            for name, loads in self.loads.items()
        }
        return Basis(sources, {"app": tuple(self.apps.items())}, None, {"EUR": dict(self.rates)}, "1", START)

    def lines(self):
        lines, basis = [], self.basis()
        for each in self.charges:
            day = START.replace(day=each.day)
            usd = stored(each.amount / (basis.rate_on(each.currency, each.rated_on or day) or 1))
            estimate = usd if each.is_estimate else ZERO
            amounts = dict.fromkeys(MEASURES, ZERO) | {"cost_usd": usd, "amortized_cost_usd": usd}
            amounts |= {"estimated_cost_usd": estimate, "estimated_underlying_usd": estimate}
            targets = (("app", self.apps[each.resource]),)
            key = Key(each.source, each.source, "Compute", each.currency, MONTH, each.invoice_month, targets)
            lines += [BuiltLine(key, amounts, day, day)] if each.source in self.loads else []
        return lines

    def check(self, today=date(2026, 7, 20)):
        """Returns what it found, as dollars by cause and app."""
        statement, last = self.statement, self.statement.entries[-1]
        before = [*statement.lines, *(change for _, change in statement.changes)]
        found = find_changes(MONTH, before, self.lines(), last.basis, self.basis())
        alert = alert_for(statement, found, CloseSettings(), today)
        self.alerts += [alert] if alert else []
        entry = Entry(MONTH, last.sequence + 1, NOW, self.basis(), is_alerted=bool(alert))
        changes = [*statement.changes, *((entry, change) for change in found)]
        self.statement = replace(statement, entries=[*statement.entries, entry], changes=changes)
        listed = list_changes(MONTH, ((None, change) for change in found))
        return {(each.cause, each.targets[0][1]): round(each.amounts["cost_usd"], 2) for each in listed}


def random_charge(rng, source):
    amount = Decimal(rng.randint(-(10**10), 10**12)).scaleb(-rng.choice([9, 9, 12]))
    currency = "USD" if source == "aws" else rng.choice(["USD", "EUR"])
    invoice = rng.choice([MONTH, MONTH, "2026-07"])
    return Charge(source, rng.choice("abc"), amount, currency, rng.randint(1, 30), invoice, source == "fixed_fees")


def change_at_random(books, rng):
    """Returns the cause."""
    cause = rng.choices(["vendor", "fee", "rule", "rate", "settings"], [4, 2, 4, 4, 1])[0]
    if cause == "rule":
        books.apps[rng.choice("abc")] = rng.choice(["web", "api", "jobs"])
    elif cause == "rate":
        books.rates[START.replace(day=rng.randint(1, 30))] = Decimal(rng.randint(500, 1500)) / 1000
    elif cause == "settings":
        books.loads.pop("hetzner", None)
    else:
        source = "fixed_fees" if cause == "fee" else rng.choice(sorted(books.loads.keys() - {"fixed_fees"}))
        own = [position for position, each in enumerate(books.charges) if each.source == source]
        books.deliver(random_charge(rng, source), rng.choice([None, *own]))
    return cause


@pytest.mark.parametrize("seed", range(60))
def test_frozen_plus_changes_equals_current_on_every_line_and_no_cause_is_invented(seed):
    rng = random.Random(seed)
    books = Books(*(random_charge(rng, source) for source in ("aws", "hetzner", "fixed_fees") * 5))
    for _ in range(8):
        causes = {change_at_random(books, rng) for _ in range(rng.choice([1, 1, 2, 4]))}
        found = books.check()
        may_mix = {"mixed"} if "rule" in causes and len(causes) > 1 else set()
        assert {cause for cause, _ in found} <= causes | may_mix

        left = defaultdict(Decimal)
        listed = list_changes(MONTH, ((None, change) for _, change in books.statement.changes))
        parts = [(line.key.vendor, line.key.targets, line.stated(MONTH), 1) for line in books.statement.lines]
        parts += [(each.vendor, each.targets, each.amounts, 1) for each in listed]
        parts += [(line.key.vendor, line.key.targets, line.stated(MONTH), -1) for line in books.lines()]
        for vendor, targets, amounts, sign in parts:
            for name, amount in amounts.items():
                left[vendor, targets, name] += sign * amount
        assert not any(left.values())
        assert sum(each.amounts["cost_usd"] for each in listed if each.cause == "rule") == 0


def test_a_rule_a_rate_and_a_correction_in_one_run_each_get_their_own_dollars():
    books = Books(Charge("hetzner", amount=Decimal(90), currency="EUR"))
    books.apps["a"] = "api"
    books.rates[START] = Decimal("0.75")
    books.deliver(Charge("hetzner", amount=Decimal(99), currency="EUR"), 0)
    assert books.check() == {("vendor", "api"): 10, ("rate", "api"): 22, ("rule", "web"): -100, ("rule", "api"): 100}


def test_a_rate_and_a_correction_that_cancel_out_are_no_change():
    books = Books(Charge("hetzner", amount=Decimal(90), currency="EUR"))
    books.rates[START] = Decimal(1)
    books.deliver(Charge("hetzner", amount=Decimal(100), currency="EUR"), 0)
    assert books.check() == {}


def test_a_prepayment_changes_with_the_rate_of_the_day_that_it_was_paid():
    books = Books(Charge("hetzner", amount=Decimal(90), currency="EUR", rated_on=date(2026, 1, 5)))
    books.rates[START] = Decimal(2)
    assert books.check() == {}
    books.rates[date(2026, 1, 1)] = Decimal("0.75")
    assert books.check() == {("rate", "web"): 20}


def test_cost_that_the_vendor_relabels_is_not_blamed_on_a_rule():
    books = Books(Charge())
    books.deliver(Charge(resource="c"), 0)
    assert books.check() == {("vendor", "web"): -100, ("vendor", "api"): 100}


def test_a_new_price_for_an_estimated_source_is_a_fee():
    books = Books(Charge(is_estimate=True))
    books.prices = "raised"
    books.deliver(Charge(amount=Decimal(120), is_estimate=True), 0)
    assert books.check() == {("fee", "web"): 20}


def test_a_rule_that_leaves_the_total_alone_is_alerted_once_with_what_it_moved():
    books = Books(Charge(), Charge(resource="c"))
    books.apps["a"] = "jobs"
    books.check(), books.check()
    [alert] = books.alerts
    assert alert.title == "The closed month 2026-06 has changed"
    assert alert.lines[0] == 'Rule: "a" moved $100.00, most of it out of web and into jobs.'
    assert not alert.about, "it gives the company's total, so no team's route may take it"


def test_cents_that_trickle_in_are_all_listed_and_told_together_once_they_pass_the_tolerance():
    books = Books(Charge(amount=Decimal(400)))
    for hour in range(1, 251):
        books.deliver(Charge(amount=400 + Decimal(hour) / 100), 0)
        books.check()
    assert [alert.title for alert in books.alerts] == ["The closed month 2026-06 has changed by +$2.00"]
    [listed] = list_changes(MONTH, ((None, change) for _, change in books.statement.changes))
    assert listed.amounts["cost_usd"] == Decimal("2.50")


def test_a_change_and_its_undoing_are_each_told_and_leave_an_empty_list():
    books = Books(Charge())
    for amount in (130, 100, 130, 100):
        books.deliver(Charge(amount=Decimal(amount)), 0)
        books.check()
    assert len({alert.key for alert in books.alerts}) == 4
    assert list_changes(MONTH, ((None, change) for _, change in books.statement.changes)) == []


def test_an_estimate_that_becomes_a_bill_of_the_same_amount_is_listed_and_alerts_nobody():
    books = Books(Charge(is_estimate=True))
    books.deliver(Charge(), 0)
    assert (books.check(), books.alerts) == ({("vendor", "web"): 0}, [])


def test_a_month_that_was_closed_before_its_end_alerts_only_after_it():
    books = Books(Charge())
    for today in (date(2026, 6, 29), date(2026, 6, 30), date(2026, 7, 1)):
        books.deliver(Charge())
        books.check(today)
    assert [alert.title for alert in books.alerts] == ["The closed month 2026-06 has changed by +$300.00"]


def test_a_correction_is_put_under_no_app_when_a_rule_in_the_same_run_hides_whose_it_is():
    books = Books(Charge(), Charge(resource="b"), Charge(resource="c"))
    books.apps["a"] = "api"
    books.deliver(Charge(resource="b", amount=Decimal(110)), 1)
    assert books.check() == {("mixed", "web"): -90, ("mixed", "api"): 100}
    assert books.alerts[0].lines[0] == """Mixed: aws +$10.00 (Compute: the vendor's rows, together with "a")."""


@pytest.mark.parametrize("seed", range(40))
def test_a_vendors_change_is_listed_only_under_the_app_whose_cost_it_changed(seed):
    rng = random.Random(seed)
    books = Books(*(Charge(resource=name, amount=Decimal(rng.randint(50, 10_000))) for name in "abc"))
    before = dict(books.apps)
    books.apps[rng.choice("abc")] = rng.choice(["web", "api", "jobs"])
    position, more = rng.randrange(3), rng.choice([-40, 7, 3000])
    charge = books.charges[position]
    books.deliver(replace(charge, amount=charge.amount + more), position)
    found = books.check()
    claimed = {app: amount for (cause, app), amount in found.items() if cause == "vendor"}
    assert claimed in ({}, {before[charge.resource]: more}, {books.apps[charge.resource]: more})
    assert sum(amount for (cause, _), amount in found.items() if cause != "rule") == more
