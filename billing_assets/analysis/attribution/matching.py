"""Matches from the settings as SQL. Rules, unit metrics and budgets all pick rows this way."""

from collections.abc import Sequence

from billing_assets.config.attribution import UNATTRIBUTED, Match, Rule
from billing_assets.config.settings import Settings
from billing_assets.core.cost_model import NONE
from billing_assets.warehouse.dialect import Dialect, day_literal


def any_glob_sql(dialect: Dialect, expression: str, globs: Sequence[str]) -> str:
    """Case is ignored, and NULL matches only `(none)`."""
    lowered = f"lower({expression})"
    tests = " or ".join(
        f"coalesce({lowered}, '') in ('', '{NONE}')" if glob.lower() == NONE else dialect.matches(lowered, glob)
        for glob in globs
    )
    return f"({tests})" if globs else "true"


def match_sql(dialect: Dialect, match: Match) -> str:
    """A condition on the fact's columns. It is NULL, rather than false, for some rows that don't match."""
    tests = [any_glob_sql(dialect, column, globs) for column, globs in match.columns().items()]
    tests += [
        any_glob_sql(dialect, dialect.json_text(f"lower({column})", key.lower()), globs)
        for (column, key), globs in match.label_globs().items()
    ]
    return " and ".join(tests) or "true"


def rule_sql(dialect: Dialect, rule: Rule) -> str:
    """Whether a line item is of the rule's days and matches it."""
    bounds = ((">=", rule.first_day), ("<=", rule.last_day))
    days = [f"usage_date {comparison} {day_literal(day)}" for comparison, day in bounds if day]
    return " and ".join([*days, match_sql(dialect, rule.match)])


def first_rule_sql(dialect: Dialect, rules: Sequence[Rule], dimension: str) -> str:
    """The position, from 1, of the first matching rule that decides the dimension; else NULL.

    One CASE is an order of magnitude faster than joining every row to a table of rules.
    """
    branches = [
        f"when {rule_sql(dialect, rule)} then {position}"
        for position, rule in enumerate(rules, 1)
        if rule.decides(dimension)
    ]
    return f"case {' '.join(branches)} end" if branches else "cast(null as int64)"


def known_values(settings: Settings, dimension: str) -> list[str]:
    from_rules = (value for rule in settings.rules for value in rule.values(dimension))
    return sorted({*settings.taxonomy.allowed(dimension), *from_rules, UNATTRIBUTED})


def event_app_sql(dialect: Dialect, settings: Settings) -> str:
    """The app that an event counts for in a split, spelled as the settings spell it; NULL if outside the taxonomy."""
    apps = map(dialect.text, known_values(settings, "app"))
    branches = " ".join(f"when lower({app}) then {app}" for app in apps)
    return f"case lower(app) {branches} {'' if settings.taxonomy.app else 'else lower(app) '}end"
