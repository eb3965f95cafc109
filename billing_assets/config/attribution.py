"""Settings that pick out cost rows: rules, the taxonomy, unit metrics and budgets."""

from collections.abc import Iterable
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, create_model, field_validator, model_validator

from billing_assets.config.section import Section, Text, suggest
from billing_assets.core.cost_model import MATCHABLE, SET_BY_RULES, TAXONOMY, Counting

UNATTRIBUTED = "unattributed"
_WEIGHT_PLACES = 6


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Globs = Annotated[tuple[Text, ...], BeforeValidator(_one_or_many)]
Weight = Annotated[Decimal, Field(gt=0, le=1_000_000, decimal_places=_WEIGHT_PLACES)]


def _with_keys(base: type[Section], dimensions: Iterable[str], annotation: Any, default: Any) -> Any:
    """A settings table with an optional key for each dimension."""
    fields: dict[str, Any] = dict.fromkeys(dimensions, (annotation, default))
    return create_model(base.__name__, __base__=base, **fields)


class Match(_with_keys(Section, MATCHABLE, Globs, ())):  # type: ignore[misc]
    """Every named column must match one of its globs. With no columns, every row matches."""

    labels: dict[Text, Globs] = {}

    @model_validator(mode="after")
    def _can_be_compiled(self) -> Self:
        if any('"' in key or "\\" in key for key in self.labels):
            raise ValueError("a label key cannot hold a double quote or a backslash")
        given = [getattr(self, name) for name in self.model_fields_set - {"labels"}]
        if () in [*given, *self.labels.values()]:
            raise ValueError("an empty list matches nothing; give it a glob or remove the key")
        return self

    def columns(self) -> dict[str, tuple[str, ...]]:
        return {name: globs for name, globs in self if name != "labels" and globs}

    def may_match_feed(self, source: str, vendor: str) -> bool:
        """Whether rows from this source and vendor could match. Of rows that never arrived, no more is known."""
        return all(
            not globs or any(fnmatchcase(name.lower(), glob.lower().replace("[", "[[]")) for glob in globs)
            for name, globs in ((source, self.source), (vendor, self.vendor))
        )

    def column_names(self) -> list[str]:
        """The fact's columns that the match reads."""
        return [name for name, globs in self if globs]


class AttributedMatch(_with_keys(Match, TAXONOMY, Globs, ())):  # type: ignore[misc]
    """A match on attributed cost, which also has the dimensions that rules add."""


class Targets(_with_keys(Section, SET_BY_RULES, Text | None, None)):  # type: ignore[misc]
    """What a rule sets."""


class Split(Section):
    app: Literal["events"] | dict[Text, Weight]

    @field_validator("app", mode="wrap")
    @classmethod
    def _weights_or_events(cls, value: Any, validate: Any) -> Any:
        try:
            if value:
                return validate(value)
        except ValueError:
            pass
        raise ValueError('use "events", or weights above zero such as { web = 70, api = 30 }')


class Rule(Section):
    name: Text
    match: Match = Match()
    set: Targets = Targets()
    split: Split | None = None

    @model_validator(mode="after")
    def _decides_something(self) -> Self:
        if self.split and self.set.app:
            raise ValueError("a rule cannot both set and split `app`; keep one")
        if not any(self.decides(dimension) for dimension in SET_BY_RULES):
            raise ValueError('the rule changes nothing; add `set = { env = "prod" }` or a `split`')
        return self

    @property
    def splits_by_events(self) -> bool:
        return self.split is not None and self.split.app == "events"

    def decides(self, dimension: str) -> bool:
        return bool(getattr(self.set, dimension) or (dimension == "app" and self.split))

    def values(self, dimension: str) -> list[str]:
        """The values that the rule can give a dimension, as far as the settings show them."""
        if dimension == "app" and self.split:
            return [] if self.split.app == "events" else list(self.split.app)
        value = getattr(self.set, dimension)
        return [value] if value else []

    def whole_weights(self) -> dict[str, int]:
        """A fixed split's weights as integers in the same ratio, which both engines multiply exactly."""
        if not self.split or self.split.app == "events":
            return {}
        return {app: int(weight.scaleb(_WEIGHT_PLACES)) for app, weight in self.split.app.items()}


class Taxonomy(_with_keys(Section, TAXONOMY, tuple[Text, ...], ())):  # type: ignore[misc]
    """The values that rules may give each dimension. An empty list allows any."""

    def check(self, rule: Rule) -> None:
        for dimension, allowed in self:
            for value in rule.values(dimension):
                if allowed and value not in allowed:
                    raise ValueError(
                        f"rules: `{rule.name}` sets {dimension} to `{value}`, which taxonomy.{dimension} "
                        f"does not list. {suggest(value, list(allowed))}"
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
