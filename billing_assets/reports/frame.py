"""Cost as a pandas DataFrame, for notebooks. No command imports this module, since pandas is slow to load."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import get_args

import pandas as pd

from billing_assets.core.cost_model import Counting, label_key
from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.core.spelling import suggest
from billing_assets.project import Project, load_project
from billing_assets.reports import slices
from billing_assets.reports.activity import last_built_at
from billing_assets.reports.periods import days_within
from billing_assets.reports.qualifying import labelled


def cost_frame(
    first: date | str | None = None,
    last: date | str | None = None,
    *,
    by: str | Iterable[str] = "vendor",
    where: Mapping[str, str] | None = None,
    period: slices.Period = "day",
    measure: str | None = None,
    config: str | Path | Project | None = None,
) -> pd.DataFrame:
    """Cost from `first` to `last`, both included, with a row for each period and each value of the dimensions in `by`.

    The days are UTC, and default to `start_date` and today. `where` keeps the cost that has these values of
    dimensions, and refuses a value that has never existed. Both also take `label:KEY`. `period` is "day", "month" or
    "all". `config` is the settings file, found as the command finds it.

    Every measure has a column. Within a period the costliest rows come first: by underlying cost, or by `measure`,
    which is "billed", "amortized", "underlying" or "gross".

    Amounts are Decimal US dollars, or None where unknown. A sum is whole only if the `status` of all its rows is
    "complete". `attrs["notes"]` names the missing days, and the cost that no total includes.
    """
    group_by, filters = list(dict.fromkeys([by] if isinstance(by, str) else by)), dict(where or {})
    _check_choice("period", [period], get_args(slices.Period))
    _check_choice("measure", [] if measure is None else [measure], [each.value for each in Counting])
    for name, value in filters.items():
        if not isinstance(value, str):
            raise SettingsError(f"where: give {name} one value, as text. For several, add {name} to `by`.")
    project = config if isinstance(config, Project) else load_project(Path(config) if config else None)
    for parameter, names in (("by", group_by), ("where", filters)):
        _check_choice(parameter, (name for name in names if not label_key(str(name))), project.settings.groupable)
    window = _window(project.history, _day("first", first), _day("last", last))
    with project.reader() as reader:
        built_at = last_built_at(reader)
        ranked_by = Counting(measure) if measure else None
        report = slices.build(reader, project, window, group_by, filters, period, ranked_by, in_full=True)

    costs = report.sections[0]
    frame = pd.DataFrame(costs.rows, columns=[column.key for column in costs.columns], dtype=object)
    if period == "day":
        frame["usage_date"] = pd.to_datetime(frame["usage_date"])
    # As text, since `to_parquet` stores these as JSON.
    frame.attrs = {"from": str(window.start), "to": str(window.last), "built_at": built_at.isoformat()}
    frame.attrs["notes"] = list(map(str, labelled(report, project).notes))
    return frame


def _check_choice(parameter: str, given: Iterable[str], choices: Iterable[str]) -> None:
    for name in given:
        if name not in choices:
            raise SettingsError(f"{parameter}: `{name}` is unknown. {suggest(str(name), list(choices))}")


def _day(parameter: str, given: date | str | None) -> date | None:
    # A datetime is a date too, and so is pandas' Timestamp.
    if isinstance(given, datetime):
        return given.date()
    try:
        return None if given is None else date.fromisoformat(str(given))
    except ValueError:
        raise SettingsError(f"{parameter}: {given} is not a day. Write it as 2026-09-01.") from None


def _window(tracked: Window, first: date | None, last: date | None) -> Window:
    """Days before `start_date` are refused: dropping them would leave a short total that is marked complete."""
    if first and last and first > last:
        raise SettingsError(f"first: {first} is after `last`, {last}.")
    window = days_within(tracked, first, last, default_days=None)
    if not window or (first and first < tracked.start):
        raise SettingsError(f"Choose days from start_date, {tracked.start}, to today, {tracked.last}.")
    return window
