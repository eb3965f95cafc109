"""AutoETS, run by the Python of `.tools/baselines`. Reads jobs as JSON on stdin and answers on stdout."""

import json
import sys
import warnings

import numpy as np
from statsforecast.models import AutoETS

THREE_SIGMAS = 99.73
HISTORY_DAYS = 63
CHOOSE_EVERY_DAYS = 14


def filled(values: list[float | None]) -> np.ndarray:
    """A missing day repeats the day before, since AutoETS takes no gaps."""
    known = [value for value in values if value is not None][:1]
    for value in values:
        known.append(known[-1] if value is None else value)
    return np.array(known[1:])


def bands(values: list[float | None]) -> list[list[float] | None]:
    """For each day from the 15th, its low, mean and high from the days before it."""
    series, found, model = filled(values), [None] * 14, None
    for day in range(14, len(series)):
        history = series[max(day - HISTORY_DAYS, 0) : day]
        try:
            if model is None or day % CHOOSE_EVERY_DAYS == 0:
                model = AutoETS(season_length=7).fit(history)
                ahead = model.predict(h=1, level=[THREE_SIGMAS])
            else:
                ahead = model.forward(history, h=1, level=[THREE_SIGMAS])
        except ValueError:  # the model in use cannot take the newest day
            model = AutoETS(season_length=7).fit(history)
            ahead = model.predict(h=1, level=[THREE_SIGMAS])
        found.append([float(ahead[key][0]) for key in (f"lo-{THREE_SIGMAS}", "mean", f"hi-{THREE_SIGMAS}")])
    return found


def rest_of_month(values: list[float | None], days: int, month_days: int = 31) -> float:
    """The sum of those of the next `days` that lie in the month that they end."""
    ahead = AutoETS(season_length=7).forecast(filled(values)[-HISTORY_DAYS:], h=days)
    return float(np.maximum(ahead["mean"][-month_days:], 0).sum())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    json.dump(
        [{"bands": bands, "rest": rest_of_month}[name](*rest) for name, *rest in json.load(sys.stdin)], sys.stdout
    )
