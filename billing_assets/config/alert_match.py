"""The `match` of a route or a mute: which cost an alert must be about."""

from collections.abc import Collection
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from billing_assets.config.attribution import Globs, matches_any
from billing_assets.config.section import Section
from billing_assets.core.cost_model import NO_SERVICE


class AlertMatch(Section):
    """Every named dimension must have a value that matches one of its globs. With none named, everything matches."""

    vendor: Globs = ()
    service: Globs = ()
    env: Globs = ()
    app: Globs = ()

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Globs] = Field(init=False)

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if any(not globs for name, globs in self if name in self.model_fields_set):
            raise ValueError("an empty list matches nothing; give it a glob or remove the key")
        return self

    def matches(self, about: Collection[tuple[str, str]]) -> bool:
        """`about` holds dimensions and their values, as `Alert.about` does."""
        values = [*about, *((dimension, None) for dimension, value in about if value == NO_SERVICE)]
        return all(
            any(dimension == name and matches_any(value, globs) for dimension, value in values)
            for name, globs in self
            if globs
        )
