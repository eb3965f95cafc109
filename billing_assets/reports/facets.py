"""The values that a page's filters offer."""

from collections.abc import Mapping

from billing_assets.analysis.slicing import NONE, filter_sql, mart_with
from billing_assets.core.cost_model import TAXONOMY
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.values import MOST_VALUES, values_of
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader


def facets(reader: Reader, project: Project, window: Window, filters: Mapping[str, str]) -> dict[str, list[str]]:
    """For the main dimensions and any other that is filtered, the values that the other filters leave.

    The main ones have few combinations, so one query serves them all.
    """
    main = ("vendor", "service", *TAXONOMY, *project.settings.own_dimensions)
    further = {name: value for name, value in filters.items() if name not in main}
    conditions, parameters = filter_sql(reader.dialect, further)
    columns = ", ".join(main)
    rows = reader.query(
        f"select {columns} from {reader.table(mart_with([*main, *further]), window, summed=True)} "
        f"where {' and '.join([within('usage_date', window), *conditions])} "
        f"group by {columns} having sum(absolute_cost_usd) > 0 order by sum(absolute_cost_usd) desc",
        **parameters,
    )
    found = {}
    for name in main:
        others = [(other, filters[other]) for other in main if other != name and other in filters]
        left = (row[name] or NONE for row in rows if all((row[other] or NONE) == value for other, value in others))
        found[name] = list(dict.fromkeys(left))[:MOST_VALUES]
    return found | {name: values_of(reader, project, window, name, filters) for name in further}
