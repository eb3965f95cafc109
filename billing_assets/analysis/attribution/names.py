"""Reading an env, an app or a team from what people call their projects, services and labels."""

import re
from collections.abc import Sequence

_PRODUCTION = ("prod", "production", "prd", "live")
# Each environment's usual spellings. Production is last, because `prod-test` and `staging-copy-of-prod` are not it.
_ENVIRONMENTS = (
    ("staging", "stage", "stg", "preprod", "pre-prod", "pre-production", "uat"),
    ("dev", "development", "sandbox", "nonprod", "non-prod", "non-production"),
    ("test", "testing", "qa"),
    _PRODUCTION,
)
# Splits at punctuation, at digits and within camelCase.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")


def named_value(text: str, known: Sequence[str]) -> str | None:
    """The known value that the text has as whole words. The longest is meant: `data-platform`, not `platform`."""
    words = _words(text)
    found = [value for value in known if _words(value).strip() and _words(value) in words]
    return max(found, key=len, default=None)


def named_env(text: str, known: Sequence[str]) -> str | None:
    """The environment that the text names, in the settings' spelling if they have one for it."""
    family = next((each for each in _ENVIRONMENTS if named_value(text, each)), ())
    fitting = known if family in ((), _PRODUCTION) else [value for value in known if not is_production(value)]
    spellings = (value for value in known if value.lower() in family)
    return named_value(text, fitting) or next(spellings, family[0] if family else None)


def is_production(env: str) -> bool:
    return next((each for each in _ENVIRONMENTS if named_value(env, each)), None) == _PRODUCTION


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text)).lower()} "
