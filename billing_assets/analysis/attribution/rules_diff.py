"""What another set of rules would do to the stored line items. Nothing is written.

Rows are matched by the same SQL that builds the attributed fact. Only the splitting is done here, on daily sums.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import accumulate, pairwise

from billing_assets.analysis.attribution.matching import event_app_sql, first_rule_sql, rule_sql
from billing_assets.config.attribution import UNATTRIBUTED, Rule
from billing_assets.config.settings import Settings
from billing_assets.core.cost_model import SET_BY_RULES, per_line
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, stored
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

Target = tuple[str, ...]
"""An env and an app, or one of the user's own dimensions and its value."""
Amounts = dict[str, Decimal]
"""By measure."""

MOVED = ("cost_usd", "amortized_cost_usd", "underlying_cost_usd", "unexplained_usd")
_SUMMED = (*MOVED, "absolute_gross_usd", "absolute_cost_usd")


def no_cost() -> Amounts:
    return dict.fromkeys(_SUMMED, ZERO)


@dataclass(frozen=True)
class Side:
    """One set of rules, and what it makes of a group of line items."""

    name: str
    rules: Sequence[Rule]
    events: Mapping[date, Mapping[str, int]]

    def rule(self, group: Row, dimension: str) -> Rule | None:
        position: int | None = group[f"{self.name}_{dimension}_position"]
        return self.rules[position - 1] if position else None

    def value(self, group: Row, dimension: str) -> str | None:
        rule = self.rule(group, dimension)
        return rule.sets.get(dimension) if rule else None

    def weights(self, group: Row, dimension: str) -> Mapping[str, int]:
        rule = self.rule(group, dimension)
        by_events = rule and rule.splits.get(dimension) == "events"
        weights = self.events.get(group["usage_date"]) if by_events else rule and rule.whole_weights(dimension)
        return weights or {self.value(group, dimension) or UNATTRIBUTED: 1}

    def by_env_and_app(self, group: Row) -> dict[Target, int]:
        env = self.value(group, "env") or UNATTRIBUTED
        return {(env, app): weight for app, weight in self.weights(group, "app").items()}

    def by_own(self, group: Row, dimension: str) -> dict[Target, int]:
        return {(dimension, value): weight for value, weight in self.weights(group, dimension).items()}


@dataclass
class Shift:
    """The cost of each target under either set of rules, and what moves between targets."""

    before: dict[Target, Amounts] = field(default_factory=lambda: defaultdict(no_cost))
    after: dict[Target, Amounts] = field(default_factory=lambda: defaultdict(no_cost))
    moves: dict[tuple[Target, Target], Amounts] = field(default_factory=lambda: defaultdict(no_cost))

    def add(self, group: Row, before: Mapping[Target, int], after: Mapping[Target, int]) -> None:
        for measure in _SUMMED:
            old = split(group[measure], before)
            new = old if after == before else split(group[measure], after)
            for costs, parts in ((self.before, old), (self.after, new)):
                for target, part in parts.items():
                    costs[target][measure] += part
            if measure in MOVED and new is not old:
                for origin, destination, amount in _moves(old, new):
                    self.moves[origin, destination][measure] += amount


@dataclass
class Diff:
    before: Side
    after: Side
    own_dimensions: Sequence[str]
    """Those of either settings."""
    env_and_app: Shift = field(default_factory=Shift)
    own: Shift = field(default_factory=Shift)
    """Splits of different dimensions are independent, so each own dimension is followed by itself."""
    renamed: Amounts = field(default_factory=no_cost)
    """Cost whose service name the rules would set differently."""
    winners: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each proposed rule that matches anything, the rules that decide its dimensions on those rows."""

    def add(self, group: Row) -> None:
        before, after = self.before, self.after
        self.env_and_app.add(group, before.by_env_and_app(group), after.by_env_and_app(group))
        for dimension in self.own_dimensions:
            self.own.add(group, before.by_own(group, dimension), after.by_own(group, dimension))
        if before.value(group, "service") != after.value(group, "service"):
            self.renamed = {measure: amount + group[measure] for measure, amount in self.renamed.items()}
        for rule, matches in zip(after.rules, group["matches"], strict=True):
            if matches == "y":
                winners = (after.rule(group, dimension) for dimension in (*rule.sets, *rule.splits))
                self.winners[rule.name] |= {winner.name for winner in winners if winner}


def diff_rules(reader: Reader, current: Settings, proposed: Settings, window: Window) -> Diff:
    diff = Diff(
        Side("before", current.rules, _app_events(reader, current, window)),
        Side("after", proposed.rules, _app_events(reader, proposed, window)),
        list(dict.fromkeys((*current.own_dimensions, *proposed.own_dimensions))),
    )
    for group in reader.query(_groups_sql(reader, diff, window)):
        diff.add(group)
    return diff


def split(amount: Decimal, weights: Mapping[Target, int]) -> dict[Target, Decimal]:
    """Split an amount by weight into parts that sum to it exactly, as the dbt macro `part_of` does."""
    if len(weights) == 1:
        return dict.fromkeys(weights, amount)
    targets, whole = sorted(weights), sum(weights.values())
    totals = [stored(amount * weight / whole) for weight in accumulate(map(weights.__getitem__, targets), initial=0)]
    return {target: after - before for target, (before, after) in zip(targets, pairwise(totals), strict=True)}


def _moves(
    before: Mapping[Target, Decimal], after: Mapping[Target, Decimal]
) -> Iterator[tuple[Target, Target, Decimal]]:
    """The smallest transfers that turn one attribution into the other. A value keeps what it can of a split."""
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
        f"{side.name}_{dimension}_position": first_rule_sql(dialect, side.rules, dimension)
        for side in sides
        for dimension in (*SET_BY_RULES, *diff.own_dimensions)
    } | {"matches": f"concat({', '.join([dialect.text(''), *flags])})"}
    return f"""
        with alike as (
            select {columns}, {", ".join(f"sum({per_line(name)}) as {name}" for name in _SUMMED)}
            from {reader.table("billing_norm.fact_cost_line_items")}
            where {within("usage_date", window)}
            group by {columns}
        ),
        matched as (
            select usage_date, {", ".join(_SUMMED)}, {", ".join(f"{sql} as {name}" for name, sql in keys.items())}
            from alike
        )
        select usage_date, {", ".join(keys)}, {", ".join(f"sum({name}) as {name}" for name in _SUMMED)}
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
