"""What a month's figures rest on. The difference between two of these tells why the figures changed."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from importlib.metadata import version
from typing import Any

from billing_assets.analysis.invoices import days_of
from billing_assets.config.attribution import Rule
from billing_assets.connector.delivery import to_json
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.vendors.fixed_fees import FixedFees
from billing_assets.warehouse.dialect import day_literal
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.loads import LOAD_LEDGER


@dataclass(frozen=True)
class SourceBasis:
    is_fees: bool
    first_day: date
    last_day: date | None
    settings: str
    loads: int | None
    """The ledger's highest sequence for the month's days and prepayments."""

    def days_in(self, month: str) -> list[date]:
        days = days_of(month)
        return list(days & Window.inclusive(self.first_day, min(self.last_day or days.last, days.last)))


@dataclass(frozen=True)
class Basis:
    sources: Mapping[str, SourceBasis]
    rules: Mapping[str, tuple[tuple[str, str], ...]]
    """For each dimension, the name and fingerprint of each rule that decides it, in order."""
    events: int | None
    """As `SourceBasis.loads`, if a rule splits by events."""
    rates: Mapping[str, Mapping[date, Decimal]]
    """For each currency, its units per dollar from each day on."""
    release: str
    until: date
    """A rebuild of any day before this one may change the month."""
    builds: str = ""
    """A fingerprint of those days' builds."""

    def rate_on(self, currency: str, day: date) -> Decimal | None:
        rates = self.rates.get(currency, {})
        since = max((each for each in rates if each <= day), default=None)
        return None if since is None else rates[since]


def fingerprint(value: Any) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()[:10]


def rates_of(project: Project) -> dict[str, dict[date, Decimal]]:
    rates: dict[str, dict[date, Decimal]] = {}
    for rate in project.settings.currency_rates:
        rates.setdefault(rate.currency, {})[rate.since] = rate.per_usd
    return rates


def read_basis(reader: Reader, project: Project, month: str, dimensions: Sequence[str], until: date) -> Basis:
    """It is that of the marts only while the month's days are not stale."""
    settings, days = project.settings, days_of(month)
    start, end = day_literal(days.start), day_literal(days.end)
    loads = {
        row["source"]: row["sequence"]
        for row in reader.query(
            f"select source, max(sequence) as sequence from {reader.table(LOAD_LEDGER)} "
            f"where usage_date < {end} and (usage_date >= {start} or prepaid_until > {start}) group by 1"
        )
    }
    sources = {
        source.name: SourceBasis(
            is_fees=isinstance(source, FixedFees),
            first_day=max(settings.start_date, source.since or date.min),
            last_day=source.until,
            settings=fingerprint(source.model_dump(mode="json", exclude={"since", "until"}, exclude_defaults=True)),
            loads=loads.get(source.name),
        )
        for source in project.sources
        if source.role == "cost"
    }
    rules = {
        name: tuple((rule.name, _effect(rule, name)) for rule in settings.rules if rule.decides(name))
        for name in ("service", *dimensions)
    }
    events = loads.get("events") if any(rule.splits_by_events for rule in settings.rules) else None
    return Basis(sources, rules, events, rates_of(project), version("billing-assets"), until)


def _effect(rule: Rule, dimension: str) -> str:
    gives = rule.sets.get(dimension) or rule.splits[dimension]
    return fingerprint([rule.match.model_dump(exclude_defaults=True), rule.first_day, rule.last_day, gives])
