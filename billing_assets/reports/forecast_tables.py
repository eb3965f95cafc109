"""Laying out a forecast for people: one set of figures where the measures agree, and each of them where they differ."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from billing_assets.core.cost_model import Counting
from billing_assets.core.money import dollars
from billing_assets.reports.measures import key_in
from billing_assets.reports.report import Arranged, Section

_SO_FAR, _ESTIMATED, _LIKELY = "mtd_cost_usd", "estimated_cost_usd", "forecast_usd"
_RANGE = (_LIKELY, "forecast_low_usd", "forecast_high_usd")


def measures_to_show(rows: Sequence[Mapping[str, Any]], wanted: Iterable[Counting]) -> list[Counting]:
    """Those that differ from billed cost, and then that."""
    return [
        *(
            measure
            for measure in dict.fromkeys(wanted)
            if any(
                row[key_in(measure, key)] is not None and dollars(row[key_in(measure, key)]) != dollars(row[key])
                for row in rows
                for key in (_SO_FAR, _LIKELY)
            )
        ),
        Counting.BILLED,
    ]


def arranged(section: Section, measures: Sequence[Counting], *, months: int = 1) -> Arranged:
    by_key = {column.key: column for column in section.columns}
    names = ["month"] * (months > 1) + ["vendor", "budget", "monthly_usd"] + ["measure"] * (len(measures) > 1)
    shown = [by_key[name] for name in names if name in by_key]
    for measure in measures:
        # Of a later month nothing is spent yet, and a second measure's would make the vendors' table too wide.
        has_spent = months == 1 and (measure is measures[0] or "budget" in by_key)
        keys = (_SO_FAR, _ESTIMATED, *_RANGE) if has_spent else _RANGE
        labels = {_SO_FAR: f"{measure.capitalize()} so far", _LIKELY: f"{measure.capitalize()} forecast"}
        for key in keys:
            label = labels.get(key, by_key[key].label) if len(measures) > 1 else by_key[key].label
            is_spare = measure is not measures[0] and key in _RANGE[1:]
            shown.append(replace(by_key[key_in(measure, key)], label=label, is_spare=is_spare))
    if list(measures) == [Counting.BILLED] and months == 1 and "linear_forecast_usd" in by_key:
        shown.append(by_key["linear_forecast_usd"])
    columns = {column.key: replace(column, in_table=True) for column in (*shown, by_key["status"])}
    columns |= {key: replace(column, in_table=False) for key, column in by_key.items() if key not in columns}
    return Arranged(**vars(section) | {"columns": list(columns.values()), "fields": section.columns})
