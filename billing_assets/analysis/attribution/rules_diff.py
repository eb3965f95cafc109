"""What another set of rules would do to the stored line items. Nothing is written.

Rows are matched by the same SQL that builds the attributed fact. Only the splitting is done here, on daily sums.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import pairwise

from billing_assets.analysis.attribution.matching import event_app_sql, first_rule_sql, rule_sql
from billing_assets.config.attribution import UNATTRIBUTED, Rule
from billing_assets.config.settings import Settings
from billing_assets.core.cost_model import SET_BY_RULES
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, stored
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

Target = tuple[str, str]
"""An env and an app."""


@dataclass
class Side:
    """One set of rules, and what it makes of the line items."""

    name: str
    rules: Sequence[Rule]
    events: Mapping[date, Mapping[str, int]]
    costs: dict[Target, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    unattributed_gross_usd: Decimal = ZERO
    unattributed_cost_usd: Decimal = ZERO

    def rule(self, group: Row, dimension: str) -> Rule | None:
        position: int | None = group[f"{self.name}_{dimension}"]
        return self.rules[position - 1] if position else None

    def value(self, group: Row, dimension: str) -> str | None:
        rule = self.rule(group, dimension)
        return getattr(rule.set, dimension) if rule else None

    def attribute(self, group: Row) -> dict[Target, Decimal]:
        rule, env = self.rule(group, "app"), self.value(group, "env") or UNATTRIBUTED
        weights = (
            (rule.whole_weights("app") or self.events.get(group["usage_date"])) if rule and rule.split.app else None
        )
        weights = weights or {self.value(group, "app") or UNATTRIBUTED: 1}
        gross, parts = split(group["gross_usd"], weights), split(group["cost_usd"], weights)
        for app, part in parts.items():
            self.costs[env, app] += part
            if UNATTRIBUTED in (env, app):
                self.unattributed_gross_usd += gross[app]
                self.unattributed_cost_usd += part
        return {(env, app): part for app, part in parts.items()}


@dataclass
class Diff:
    before: Side
    after: Side
    moves: dict[tuple[Target, Target], Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    gross_usd: Decimal = ZERO
    renamed_usd: Decimal = ZERO
    """Cost whose service name the rules would set differently."""
    winners: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each proposed rule that matches anything, the rules that decide its dimensions on those rows."""

    def add(self, group: Row) -> None:
        for origin, destination, amount in _moves(self.before.attribute(group), self.after.attribute(group)):
            self.moves[origin, destination] += amount
        self.gross_usd += group["gross_usd"]
        if self.before.value(group, "service") != self.after.value(group, "service"):
            self.renamed_usd += group["cost_usd"]
        for rule, matches in zip(self.after.rules, group["matches"], strict=True):
            if matches == "y":
                winners = (self.after.rule(group, dimension) for dimension in SET_BY_RULES if rule.decides(dimension))
                self.winners[rule.name] |= {winner.name for winner in winners if winner}


def diff_rules(reader: Reader, current: Settings, proposed: Settings, window: Window) -> Diff:
    diff = Diff(
        Side("before", current.rules, _app_events(reader, current, window)),
        Side("after", proposed.rules, _app_events(reader, proposed, window)),
    )
    for group in reader.query(_groups_sql(reader, diff, window)):
        diff.add(group)
    return diff


def split(amount: Decimal, weights: Mapping[str, int]) -> dict[str, Decimal]:
    """Split an amount by weight into parts that sum to it exactly, as the dbt macro `part_of` does."""
    apps, whole = sorted(weights), sum(weights.values())
    totals = [stored(amount * sum(weights[app] for app in apps[:n]) / whole) for n in range(len(apps) + 1)]
    return {app: after - before for app, (before, after) in zip(apps, pairwise(totals), strict=True)}


def _moves(
    before: Mapping[Target, Decimal], after: Mapping[Target, Decimal]
) -> Iterator[tuple[Target, Target, Decimal]]:
    """The smallest transfers that turn one attribution into the other. An app keeps what it can of a split."""
    giving, taking = dict(before), dict(after)
    pairs = [(origin, destination) for origin in giving for destination in taking]
    for origin, destination in sorted(pairs, key=lambda pair: pair[0][1] != pair[1][1]):
        amount = min(giving[origin], taking[destination], key=abs)
        giving[origin] -= amount
        taking[destination] -= amount
        if amount and origin != destination:
            yield origin, destination, amount


def _groups_sql(reader: Reader, diff: Diff, window: Window) -> str:
    """Each day's cost, by which rules win and which proposed rules match."""
    dialect, sides = reader.dialect, (diff.before, diff.after)
    read = {name for side in sides for rule in side.rules for name in rule.match.column_names()}
    columns = ", ".join(["usage_date", *sorted(read)])
    flags = [f"case when {rule_sql(dialect, rule)} then 'y' else 'n' end" for rule in diff.after.rules]
    keys = {
        f"{side.name}_{dimension}": first_rule_sql(dialect, side.rules, dimension)
        for side in sides
        for dimension in SET_BY_RULES
    } | {"matches": f"concat({', '.join([dialect.text(''), *flags])})"}
    return f"""
        with alike as (
            select {columns}, sum(cost_usd) as cost_usd, sum(abs(gross_cost_usd)) as gross_usd
            from {reader.table("billing_norm.fact_cost_line_items")}
            where {within("usage_date", window)}
            group by {columns}
        ),
        matched as (
            select usage_date, cost_usd, gross_usd, {", ".join(f"{sql} as {name}" for name, sql in keys.items())}
            from alike
        )
        select usage_date, {", ".join(keys)}, sum(cost_usd) as cost_usd, sum(gross_usd) as gross_usd
        from matched
        group by usage_date, {", ".join(keys)}
    """


def _app_events(reader: Reader, settings: Settings, window: Window) -> dict[date, dict[str, int]]:
    events: dict[date, dict[str, int]] = defaultdict(dict)
    if any(rule.splits_by_events for rule in settings.rules):
        for row in reader.query(
            f"select usage_date, {event_app_sql(reader.dialect, settings)} as target, sum(events) as events "
            f"from {reader.table('billing_norm.fact_daily_events')} where {within('usage_date', window)} group by 1, 2"
        ):
            if row["target"] is not None:
                events[row["usage_date"]][row["target"]] = row["events"]
    return events
