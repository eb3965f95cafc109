"""`[margin]`: which cost is the cost of serving merchants. The rest is overhead."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from billing_assets.config.attribution import AttributedMatch, Taxonomy
from billing_assets.config.section import Section


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, Mapping) else value


Matches = Annotated[tuple[AttributedMatch, ...], BeforeValidator(_one_or_many)]


class MarginSettings(Section):
    """A row is cost of serving if it fits one of `serving` and none of `overhead`."""

    serving: Matches = (AttributedMatch(),)
    overhead: Matches = (AttributedMatch.model_validate({"env": ["dev", "staging"]}),)

    def check(self, taxonomy: Taxonomy) -> None:
        """Only what the user wrote: the default may name envs that the company does not have."""
        for key in sorted(self.model_fields_set):
            for match in getattr(self, key):
                taxonomy.check_match(f"margin.{key}", match)
