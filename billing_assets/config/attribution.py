"""Settings that pick out cost rows: rules, the taxonomy, unit metrics and budgets."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, WrapValidator, create_model, model_validator

from billing_assets.config.dimension_names import MAX_OWN_DIMENSIONS, problem_with
from billing_assets.config.section import Day, Section, Text
from billing_assets.core.cost_model import LABEL_COLUMNS, MATCHABLE, NONE, SET_BY_RULES, TAXONOMY, Counting
from billing_assets.core.days import DAY
from billing_assets.core.spelling import suggest

UNATTRIBUTED = "unattributed"
_WEIGHT_PLACES = 6
_WITH_OWN_DIMENSIONS = ConfigDict(extra="allow")


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _weights_or(advice: str) -> WrapValidator:
    def check(value: Any, validate: Any) -> Any:
        try:
            if value:
                return validate(value)
        except ValueError:
            pass
        raise ValueError(advice)

    return WrapValidator(check)


Globs = Annotated[tuple[Text, ...], BeforeValidator(_one_or_many)]
Weight = Annotated[Decimal, Field(gt=0, le=1_000_000, decimal_places=_WEIGHT_PLACES)]
AppWeights = Annotated[
    Literal["events"] | dict[Text, Weight],
    _weights_or('use "events", or weights above zero such as { web = 70, api = 30 }'),
]
Weights = Annotated[
    dict[Text, Weight],
    _weights_or('use weights above zero, such as { payments = 70, growth = 30 }. Only `app` can be split by "events"'),
]


def matches_any(value: str | None, globs: Iterable[str]) -> bool:
    """As a rule's SQL matches: in any case, and with `*` and `?` as the only wildcards."""
    if not value:
        return NONE in map(str.lower, globs)
    return any(fnmatchcase(value.lower(), glob.lower().replace("[", "[[]")) for glob in globs)


def own_keys(taxonomy: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(key for key in taxonomy if key not in TAXONOMY)


def _with_keys(base: type[Section], dimensions: Iterable[str], annotation: Any, default: Any) -> Any:
    """A settings table with an optional key for each dimension."""
    fields: dict[str, Any] = dict.fromkeys(dimensions, (annotation, default))
    return create_model(base.__name__, __base__=base, **fields)


class Match(_with_keys(Section, MATCHABLE, Globs, ())):  # type: ignore[misc]
    """Every named column must match one of its globs. With no columns, every row matches."""

    labels: dict[Text, Globs] = {}
    project_labels: dict[Text, Globs] = {}

    @model_validator(mode="after")
    def _can_be_compiled(self) -> Self:
        if any('"' in key or "\\" in key for _, key in self.label_globs()):
            raise ValueError("a label key cannot hold a double quote or a backslash")
        given = [globs for name, globs in self if name in self.model_fields_set]
        if () in [*given, *self.label_globs().values()]:
            raise ValueError("an empty list matches nothing; give it a glob or remove the key")
        return self

    def columns(self) -> dict[str, tuple[str, ...]]:
        return {name: globs for name, globs in self if name not in LABEL_COLUMNS and globs}

    def label_globs(self) -> dict[tuple[str, str], tuple[str, ...]]:
        """By the column that holds the label, and its key."""
        return {(column, key): globs for column in LABEL_COLUMNS for key, globs in getattr(self, column).items()}

    def may_match_feed(self, source: str, vendor: str) -> bool:
        """Whether rows from this source and vendor could match. Of rows that never arrived, no more is known."""
        return all(
            not globs or matches_any(name, globs) for name, globs in ((source, self.source), (vendor, self.vendor))
        )

    def column_names(self) -> list[str]:
        """The fact's columns that the match reads."""
        return [name for name, globs in self if globs]


class AttributedMatch(_with_keys(Match, TAXONOMY, Globs, ())):  # type: ignore[misc]
    """A match on attributed cost, which also has the dimensions that rules add."""

    model_config = _WITH_OWN_DIMENSIONS
    __pydantic_extra__: dict[str, Globs] = Field(init=False)


class Targets(_with_keys(Section, SET_BY_RULES, Text | None, None)):  # type: ignore[misc]
    """What a rule sets."""

    model_config = _WITH_OWN_DIMENSIONS
    __pydantic_extra__: dict[str, Text] = Field(init=False)


class Split(Section):
    app: AppWeights | None = None

    model_config = _WITH_OWN_DIMENSIONS
    __pydantic_extra__: dict[str, Weights] = Field(init=False)


class Rule(Section):
    name: Text
    match: Match = Match()
    set: Targets = Targets()
    split: Split = Split()
    first_day: Day | None = Field(None, alias="from")
    last_day: Day | None = Field(None, alias="to")

    @model_validator(mode="after")
    def _decides_something(self) -> Self:
        if both := sorted(self.sets.keys() & self.splits.keys()):
            raise ValueError(f"a rule cannot both set and split `{both[0]}`; keep one")
        if not self.sets and not self.splits:
            raise ValueError('the rule changes nothing; add `set = { env = "prod" }` or a `split`')
        if self.first_day and self.last_day and self.last_day < self.first_day:
            raise ValueError(f"`to`, {self.last_day}, is before `from`, {self.first_day}")
        return self

    @property
    def sets(self) -> dict[str, str]:
        return {dimension: value for dimension, value in self.set if value}

    @property
    def splits(self) -> dict[str, Literal["events"] | dict[str, Decimal]]:
        return {dimension: weights for dimension, weights in self.split if weights}

    @property
    def splits_by_events(self) -> bool:
        return self.split.app == "events"

    @property
    def edges(self) -> list[date]:
        """The days on which it starts, and ceases, to apply."""
        return [day for day in (self.first_day, self.last_day and min(self.last_day, date.max - DAY) + DAY) if day]

    def decides(self, dimension: str) -> bool:
        return dimension in self.sets or dimension in self.splits

    def values(self, dimension: str) -> list[str]:
        """The values that the rule can give a dimension, as far as the settings show them."""
        return [self.sets[dimension]] if dimension in self.sets else list(self.whole_weights(dimension))

    def whole_weights(self, dimension: str) -> dict[str, int]:
        """A fixed split's weights as integers in the same ratio, which both engines multiply exactly."""
        weights = self.splits.get(dimension, {})
        if weights == "events":
            return {}
        return {value: int(weight.scaleb(_WEIGHT_PLACES)) for value, weight in weights.items()}


class Taxonomy(_with_keys(Section, TAXONOMY, tuple[Text, ...], ())):  # type: ignore[misc]
    """The values that rules may give each dimension. An empty list allows any. A further key adds a dimension."""

    model_config = _WITH_OWN_DIMENSIONS
    __pydantic_extra__: dict[str, tuple[Text, ...]] = Field(init=False)

    @classmethod
    def problem_with_key(cls, key: str, further_keys: Sequence[str]) -> str | None:
        if len(further_keys) > MAX_OWN_DIMENSIONS:
            return f"it has {len(further_keys)} dimensions besides env and app, and the limit is {MAX_OWN_DIMENSIONS}"
        return None if key in TAXONOMY else problem_with(key)

    def allowed(self, dimension: str) -> tuple[str, ...]:
        values: tuple[str, ...] = dict(self)[dimension]
        return values

    def check(self, rule: Rule) -> None:
        for dimension, allowed in self:
            for value in rule.values(dimension):
                if allowed and value not in allowed:
                    raise ValueError(
                        f"rules: `{rule.name}` sets {dimension} to `{value}`, which taxonomy.{dimension} "
                        f"does not list. {suggest(value, list(allowed))}"
                    )

    def check_match(self, owner: str, match: Section) -> None:
        """A misspelt value would match nothing, and nobody would be told."""
        for dimension, allowed in self:
            for glob in dict(match).get(dimension, ()) if allowed else ():
                if not any(matches_any(value, [glob]) for value in (*allowed, UNATTRIBUTED)):
                    raise ValueError(
                        f"{owner} matches {dimension} `{glob}`, which taxonomy.{dimension} does not list. "
                        f"{suggest(glob, list(allowed))}"
                    )


class UnitMetric(Section):
    name: Annotated[str, Field(pattern=r"^[A-Za-z][\w.-]*$", max_length=100)]
    cost: AttributedMatch = AttributedMatch()
    events: Globs = ()
    per: Literal["event", "merchant_id", "user_id"] = "event"


class Budget(Section):
    name: Text
    match: AttributedMatch = AttributedMatch()
    monthly_usd: Annotated[Decimal, Field(gt=0)]
    measure: Counting | None = None
