"""Tests send the same statements for other datasets, days and loads. Translating or type-checking one will do."""

import re
from datetime import date

DATASET_PREFIX = r"t[0-9a-f]{8}_"
"""As `BigQuerySite` makes it."""
_DAY, _LOAD_ID = r"\d{4}-\d\d-\d\d", r"(?!\d+')[0-9a-f]{16}"
_VALUE = re.compile(rf"(?<=')(?:(?P<day>{_DAY})|(?P<load>{_LOAD_ID}))(?=')|(?<![a-z0-9]){DATASET_PREFIX}")
# Earlier than any day that a translation adds by itself.
_FIRST_DAY = date(1111, 1, 1).toordinal()


def shape_of(text: str) -> tuple[str, dict[str, str]]:
    """The text with a stand-in for each of those values, and what each stands for. Equal values stay equal."""
    stand_ins: dict[str, str] = {}

    def stand_in(value: re.Match) -> str:
        number = len(stand_ins)
        if value["day"]:
            try:
                date.fromisoformat(value["day"])
            except ValueError:
                return value["day"]  # It must still be refused.
            return stand_ins.setdefault(value[0], str(date.fromordinal(_FIRST_DAY + number)))
        return stand_ins.setdefault(value[0], f"a{number:015x}" if value["load"] else f"t{number:08x}_")

    return _VALUE.sub(stand_in, text), {stand_in: value for value, stand_in in stand_ins.items()}


def filled_in(shape: str, values: dict[str, str]) -> str:
    return _VALUE.sub(lambda stand_in: values.get(stand_in[0], stand_in[0]), shape)
