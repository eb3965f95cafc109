"""What cost can be grouped and filtered by, so that a mistyped name is refused rather than answered with $0.00."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from billing_assets.analysis.attribution.matching import known_values
from billing_assets.analysis.slicing import NONE, filter_sql, is_usable_key, mart_with, value_sql
from billing_assets.core import cost_model
from billing_assets.core.cost_model import DETAIL, LABEL_COLUMNS, LABEL_PREFIX, TAXONOMY, label_key
from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError, UnknownValueError
from billing_assets.core.spelling import closest
from billing_assets.core.text import one_line
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader

MOST_VALUES = 200

_MOST_LABEL_SETS = 2000
_MOST_LISTED = 12
_LONGEST_SHOWN = 120


def values_of(
    reader: Reader, project: Project, window: Window, dimension: str, filters: Mapping[str, str]
) -> list[str]:
    """The values of a dimension or of `label:KEY` on these days, costliest first. Its own filter is ignored."""
    others = {name: value for name, value in filters.items() if name != dimension}
    check_dimensions(project, [dimension, *others])
    return _read_values(reader, window, dimension, others, MOST_VALUES)


def label_keys(reader: Reader, window: Window) -> list[str]:
    """The keys of the labels on these days, without `label:`. Those on the most cost come first."""
    columns = ", ".join(LABEL_COLUMNS)
    costs: Counter[str] = Counter()
    for row in reader.query(
        f"select {columns}, sum(absolute_cost_usd) as size from {reader.table(DETAIL.name, window, summed=True)} "
        f"where {within('usage_date', window)} "
        f"group by {columns} order by size desc, {columns} limit {_MOST_LABEL_SETS}"
    ):
        keys = {key for column in LABEL_COLUMNS for key, value in json.loads(row[column] or "{}").items() if value}
        costs.update(dict.fromkeys(keys, row["size"]))
    return sorted(filter(is_usable_key, costs), key=lambda key: (-costs[key], key))[:MOST_VALUES]


def check_dimensions(project: Project, names: Iterable[str]) -> None:
    """Refuse a name that is neither a dimension nor `label:KEY`. It asks no warehouse."""
    choices = project.settings.groupable
    for name in names:
        if name not in choices and label_key(name) is None:
            hint = _did_you_mean(name, choices)
            raise SettingsError(f"`{_short(name)}` is no dimension.{hint} Use {', '.join(choices)} or label:KEY.")


def stored_filters(reader: Reader, project: Project, window: Window, filters: Mapping[str, str]) -> dict[str, str]:
    """A user's filters as cost spells their values: as given, or else in the only spelling that differs in case.

    A value is refused if no cost has ever had it and the settings do not name it. Any other can truly cost $0.
    The whole history is read only if nothing matches in `window`.
    """
    check_dimensions(project, filters)
    unsure = {name: value for name, value in filters.items() if value not in (NONE, *_declared(project, name))}
    if not unsure or _has_cost(reader, window, unsure):
        return dict(filters)
    return {**filters, **{name: _stored_value(reader, project, name, value) for name, value in unsure.items()}}


def _has_cost(reader: Reader, window: Window, filters: Mapping[str, str]) -> bool:
    conditions, parameters = filter_sql(reader.dialect, filters)
    table = reader.table(mart_with(filters), window, summed=True)
    where = " and ".join([within("usage_date", window), *conditions])
    return bool(reader.query(f"select 1 as found from {table} where {where} limit 1", **parameters))


def _stored_value(reader: Reader, project: Project, name: str, value: str) -> str:
    seen = _read_values(reader, project.history, name, {}, MOST_VALUES, first=value)
    if not seen and label_key(name):
        check_label(reader, project, name)
    choices = [*seen, *_declared(project, name)]
    alike = [each for each in dict.fromkeys([*choices, NONE]) if each.lower() == value.lower()]
    if value in alike:
        return value
    if len(alike) == 1:
        return alike[0]
    problem = f"No cost has ever had {name} `{_short(value)}`."
    if alike:
        spellings = " or ".join(f"`{_short(each)}`" for each in alike[:_MOST_LISTED])
        raise UnknownValueError(f"{problem} These differ from it only in case, so choose: {spellings}.", name, alike[0])
    raise UnknownValueError(_unknown(problem, value, "values", choices), name, closest(value, choices))


def check_label(reader: Reader, project: Project, name: str) -> None:
    """Refuse `label:KEY` if no cost has ever had that key. It reads the whole history."""
    if not _read_values(reader, project.history, name, {}, 1):
        key = name.removeprefix(LABEL_PREFIX)
        keys = label_keys(reader, project.history)
        raise SettingsError(_unknown(f"No cost has ever had the label `{_short(key)}`.", key, "labels", keys))


def _read_values(
    reader: Reader, window: Window, name: str, filters: Mapping[str, str], most: int, first: str = ""
) -> list[str]:
    """The value `first` leads in any of its spellings, however little it costs."""
    conditions, parameters = filter_sql(reader.dialect, filters)
    rows = reader.query(
        f"""
        select value from (
            select {value_sql(reader.dialect, name)} as value, sum(absolute_cost_usd) as size
            from {reader.table(mart_with([name, *filters]), window, summed=True)}
            where {" and ".join([within("usage_date", window), *conditions])}
            group by 1
        ) as found
        where value is not null
        order by lower(value) = lower(@first_value) desc, size desc, value
        limit {most:d}
        """,
        first_value=first,
        **parameters,
    )
    return [row["value"] for row in rows]


def _declared(project: Project, name: str) -> Sequence[str]:
    """The values that exist before any cost has them."""
    settings = project.settings
    if name in (*TAXONOMY, *settings.own_dimensions):
        return known_values(settings, name)
    sources = [source for source in project.sources if source.role == "cost"]
    return {
        "source": [source.name for source in sources],
        "vendor": [source.vendor for source in sources if source.vendor],
        "service": [value for rule in settings.rules for value in rule.values("service")],
    }.get(name, cost_model.dimension(name).values)


def _unknown(problem: str, word: str, kind: str, choices: Iterable[str]) -> str:
    known = list(dict.fromkeys(choices))
    more = " and more" if len(known) > _MOST_LISTED else ""
    listed = f" The {kind} are {', '.join(map(_short, known[:_MOST_LISTED]))}{more}." if known else ""
    return f"{problem}{_did_you_mean(word, known)}{listed}"


def _did_you_mean(word: str, choices: Sequence[str]) -> str:
    meant = closest(word, choices)
    return f" Did you mean `{one_line(meant)}`?" if meant else ""


def _short(text: str) -> str:
    return one_line(text, _LONGEST_SHOWN)
