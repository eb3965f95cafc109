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
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
# A number at the end is a word of its own, as in `staging2`. One in the middle makes an id, which says nothing.
_WORD = re.compile(r"[^\W\d_]+(?=\d*(?![^\W_]))|[^\W_]+")


def named_value(text: str, known: Sequence[str]) -> str | None:
    """The known value that the text has as whole words. The longest is meant: `data-platform`, not `platform`."""
    words = _words(text)
    found = [value for value in known if _words(value).strip() and _words(value) in words]
    return max(found, key=len, default=None)


def named_env(text: str, known: Sequence[str]) -> str | None:
    """The environment that the text names, in the settings' spelling if they have one for it."""
    family = _family(text)
    fitting = known if family in ((), _PRODUCTION) else [value for value in known if not is_production(value)]
    spellings = (value for value in known if value.lower() in family)
    return named_value(text, fitting) or next(spellings, family[0] if family else None)


def is_production(env: str) -> bool:
    return _family(env) == _PRODUCTION


def _family(text: str) -> tuple[str, ...]:
    """Only these words are looked for inside a name. For an app called `data`, `IstanbulData` would be a false lead."""
    spaced = _CAMEL_CASE.sub(" ", text)
    return next((each for each in _ENVIRONMENTS if named_value(spaced, each) or named_value(text, each)), ())


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text)).lower()} "
