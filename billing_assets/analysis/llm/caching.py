"""Whether a prompt cache pays: what its tokens cost, against the same tokens as plain input at the bill's own price."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from billing_assets.analysis.llm.feeds import LLM_COST
from billing_assets.core.days import Window
from billing_assets.core.money import HALF_A_CENT, ZERO
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader

Verdict = Literal["pays", "breaks even", "does not pay", "never read", "unknown"]

PROMPT_KINDS = ("input", "cache_write", "cache_read")

# A price from less than this could be mostly the vendor's rounding, and it is multiplied by every cached token.
_LEAST_PRICED_USD = Decimal("0.01")
# This share of the cached tokens may lack a price, so that one request in another tier hides no verdict.
_MOST_UNPRICED = Decimal("0.01")


class Cache(NamedTuple):
    """One key can read what another wrote, so a cache is judged for the whole workspace or project."""

    source: str
    vendor: str
    project: str | None
    model: str | None

    @property
    def name(self) -> str:
        return " in ".join(filter(None, [self.model or self.vendor, self.project]))


class Tokens(NamedTuple):
    number: Decimal = ZERO
    usd: Decimal = ZERO


def total(parts: Iterable[Tokens]) -> Tokens:
    return Tokens(*(sum(column, ZERO) for column in zip(*parts, strict=True)))


class Prompts(NamedTuple):
    """A day's prompt tokens in one tier, with their underlying cost."""

    day: date
    cache: Cache
    tier: tuple[str | None, ...]
    """All else that the price of input depends on."""
    input: Tokens = Tokens()
    writes: Tokens = Tokens()
    reads: Tokens = Tokens()
    is_counted: bool = True
    """False if some of the cost has no tokens."""

    @property
    def cached(self) -> Tokens:
        return total([self.writes, self.reads])


@dataclass(frozen=True)
class Caching:
    """What came of one cache over some days."""

    input: Tokens
    writes: Tokens
    reads: Tokens
    as_input_usd: Decimal | None
    """What the writes and reads would have cost uncached. None if the bill has no price for too many."""
    days_left_out: int
    """Those with cost whose tokens are unknown. Their writes alone would look like a cache that is never read."""

    @property
    def hit_rate(self) -> Decimal | None:
        return hit_rate(self.input.number, self.writes.number, self.reads.number)

    @property
    def saved_usd(self) -> Decimal | None:
        return None if self.as_input_usd is None else self.as_input_usd - self.writes.usd - self.reads.usd

    @property
    def verdict(self) -> Verdict:
        saved = self.saved_usd
        if saved is not None and abs(saved) < HALF_A_CENT:
            return "breaks even"
        if saved is not None and saved > 0:
            return "pays"
        if self.writes.number and not self.reads.number:
            return "never read"
        return "unknown" if saved is None else "does not pay"


def hit_rate(uncached: Decimal, written: Decimal, read: Decimal) -> Decimal | None:
    """The share of prompt tokens that were read from the cache."""
    return read / (uncached + written + read) if uncached + written + read > 0 else None


class InputPrices:
    """The price of uncached input, from the nearest rows of the same model and tier. Another tier's is never used."""

    _NEAREST_FIRST: tuple[Callable[[Prompts], Hashable], ...] = (
        lambda each: (each.cache, each.tier, each.day),
        lambda each: (each.cache, each.tier),
        lambda each: (each.cache.source, each.cache.model, each.tier),
    )

    def __init__(self, prompts: Iterable[Prompts]) -> None:
        found: dict[Hashable, list[Tokens]] = defaultdict(list)
        for each in prompts:
            for key in self._NEAREST_FIRST if each.is_counted else ():
                found[key(each)].append(each.input)
        totals = {key: total(parts) for key, parts in found.items()}
        self._inputs = {key: each for key, each in totals.items() if each.number > 0 and each.usd >= _LEAST_PRICED_USD}

    def as_input(self, prompts: Prompts) -> Decimal | None:
        """What these prompts' cached tokens would have cost as input."""
        cached = prompts.cached.number
        known = next(filter(None, (self._inputs.get(key(prompts)) for key in self._NEAREST_FIRST)), None)
        return cached * known.usd / known.number if known else None if cached else ZERO


def judge(prompts: Sequence[Prompts], prices: InputPrices) -> Caching:
    """`prompts` are those of one cache."""
    left_out = {each.day for each in prompts if not each.is_counted}
    counted = [each for each in prompts if each.day not in left_out]
    as_input = [prices.as_input(each) for each in counted]
    unpriced = total(each.cached for each, usd in zip(counted, as_input, strict=True) if usd is None)
    is_priced = unpriced.number < _MOST_UNPRICED * total(each.cached for each in counted).number
    return Caching(
        total(each.input for each in counted),
        total(each.writes for each in counted),
        total(each.reads for each in counted),
        sum(filter(None, as_input), unpriced.usd) if is_priced else None,
        len(left_out),
    )


def by_cache(prompts: Iterable[Prompts]) -> dict[Cache, list[Prompts]]:
    """Without the models that have cached nothing."""
    found: dict[Cache, list[Prompts]] = defaultdict(list)
    for each in prompts:
        found[each.cache].append(each)
    return {cache: days for cache, days in found.items() if any(each.cached.number for each in days)}


def read_prompts(reader: Reader, window: Window) -> list[Prompts]:
    amounts = {"tokens": "case when token_status = 'counted' then tokens else 0 end", "usd": "underlying_cost_usd"}
    sums = ", ".join(
        f"sum(case when token_kind = '{kind}' then {amount} else 0 end) as {kind}_{name}"
        for kind in PROMPT_KINDS
        for name, amount in amounts.items()
    )
    rows = reader.query(
        f"select usage_date, source, vendor, project, model, tier, context_window, {sums}, "
        "count(case when token_status = 'unknown' and underlying_cost_usd != 0 then 1 end) as uncounted "
        f"from {reader.table(LLM_COST, window)} "
        f"where {within('usage_date', window)} and token_kind in {PROMPT_KINDS} group by 1, 2, 3, 4, 5, 6, 7"
    )
    return [
        Prompts(
            row["usage_date"],
            Cache(*(row[name] for name in Cache._fields)),
            (row["tier"], row["context_window"]),
            Tokens(row["input_tokens"], row["input_usd"]),
            Tokens(row["cache_write_tokens"], row["cache_write_usd"]),
            Tokens(row["cache_read_tokens"], row["cache_read_usd"]),
            is_counted=not row["uncounted"],
        )
        for row in rows
    ]
