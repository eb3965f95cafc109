"""Prompt caches whose writes cost more than their reads save."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.analysis.llm.caching import (
    Cache,
    Caching,
    InputPrices,
    Prompts,
    by_cache,
    judge,
    read_prompts,
    total,
)
from billing_assets.analysis.llm.feeds import TOKEN_SOURCES
from billing_assets.analysis.savings.saving import WEEK, Candidate, Days, Origin, Saving, part
from billing_assets.analysis.shares import added
from billing_assets.core.cost_model import BY_APP_SERVICE
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader

_LEAST_TOKENS_KEPT = Decimal("0.8")


def find(reader: Reader, project: Project, window: Window) -> Iterator[Candidate]:
    if any(source.type in TOKEN_SOURCES for source in project.sources):
        foreign = reader.query(
            f"select source, min(currency) as currency from {reader.table(BY_APP_SERVICE.name, window)} "
            f"where {within('usage_date', window)} and currency != 'USD' group by source"
        )
        yield from candidates(read_prompts(reader, window), {row["source"]: row["currency"] for row in foreign})


def candidates(prompts: Sequence[Prompts], currencies: Mapping[str, str] | None = None) -> Iterator[Candidate]:
    """`currencies` has the sources that do not bill in dollars."""
    prices = InputPrices(prompts)
    for cache, found in by_cache(prompts).items():
        if any(each.writes.number for each in found):
            history = _History(cache, found, prices)
            # Without the cache its tokens become input, so that is watched too.
            daily = added({each.day: each.input.usd + each.cached.usd} for each in found)
            where = part(vendor=cache.vendor, source=cache.source, project=cache.project, resource_id=cache.model)
            origins = {Origin(cache.source, (currencies or {}).get(cache.source, "USD")): daily}
            subject = f"{cache.vendor} {cache.name}"
            yield Candidate(subject, cache.vendor, {where: daily}, history.advise, history.explains, origins=origins)


@dataclass(frozen=True)
class _History:
    cache: Cache
    prompts: Sequence[Prompts]
    prices: InputPrices

    def on(self, days: Days) -> Caching:
        wanted = set(days)
        return judge([each for each in self.prompts if each.day in wanted], self.prices)

    def loss(self, days: Days) -> Decimal:
        return -(self.on(days).saved_usd or ZERO)

    def advise(self, days: Days) -> Saving | None:
        uncounted = {each.day for each in self.prompts if not each.is_counted}
        days = [day for day in days[-4 * WEEK :] if day not in uncounted][-2 * WEEK :]
        if len(days) < 2 * WEEK:
            return None
        # Only a loss that came again a week later: a backfill that wrote and never read is over already.
        losses = [self.loss([day]) for day in days]
        weekly_usd = sum(map(min, losses[:WEEK], losses[WEEK:]), ZERO)
        if weekly_usd <= 0:
            return None
        caching = self.on(days)
        reads = f"reads {dollars(caching.reads.usd)}" if caching.reads.number else "nothing was read"
        return Saving(
            action="stop caching prompts that are not reused",
            monthly_usd=weekly_usd * DAYS_A_MONTH / WEEK,
            evidence=f"In {len(days)} days, cache writes cost {dollars(caching.writes.usd)} and {reads}. "
            f"As plain input, the same tokens would have cost {dollars(caching.as_input_usd)}.",
            assumption="The same prompts are sent uncached, at the price of input on this model's own bill. "
            "Only the loss that recurred in both weeks is counted.",
            change="Stop caching these prompts, or move what varies in them behind the cached part so that it is "
            "read, which saves more. `billing report llm --format csv` names the API keys that write.",
        )

    def explains(self, before: Days, after: Days) -> bool:
        """Fewer prompts or a lower price list also lower the cost, but leave the cache losing."""
        return self.loss(after) <= 0 and self._tokens_a_day(after) >= _LEAST_TOKENS_KEPT * self._tokens_a_day(before)

    def _tokens_a_day(self, days: Days) -> Decimal:
        caching = self.on(days)
        return total([caching.input, caching.writes, caching.reads]).number / len(days)
