"""Whether a scan's filters let BigQuery skip the data of a partitioning or clustering column."""

from collections.abc import Collection, Iterable
from enum import IntEnum

from sqlglot import exp

from billing_assets.analysis.query_costs.scans import SCANNED
from billing_assets.analysis.query_costs.table_layouts import Layout

_COMPARISONS = (exp.EQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In, exp.NullSafeEQ)
# BigQuery's documented list, and the conversions between time types. A format string is a literal that
# we no longer have, so FORMAT_TIMESTAMP gets the benefit of the doubt.
_PRUNING_WRAPPERS = (
    *(exp.DateAdd, exp.DateSub, exp.DateDiff, exp.DateTrunc, exp.DatetimeDiff, exp.DatetimeTrunc),
    *(exp.TimestampAdd, exp.TimestampSub, exp.TimestampDiff, exp.TimestampTrunc, exp.TimeToStr),
    *(exp.Date, exp.Timestamp, exp.TsOrDsToDate, exp.TsOrDsToDatetime, exp.TsOrDsToTimestamp, exp.Paren),
)


class Bound(IntEnum):
    """How a filter bounds a column, from least to most useful."""

    NONE = 0
    WRAPPED = 1
    SUBQUERY = 2
    JOINED = 3
    """Compared with another table's column. BigQuery sometimes prunes on that, so nothing is claimed."""
    CONSTANT = 4


def best_bound(filters: Iterable[exp.Expr], columns: Collection[str], layout: Layout) -> tuple[Bound, exp.Expr | None]:
    judged = ((_bound(condition, columns, layout), condition) for condition in filters)
    return max(judged, key=lambda each: each[0], default=(Bound.NONE, None))


def _bound(condition: exp.Expr, columns: Collection[str], layout: Layout) -> Bound:
    if isinstance(condition, exp.Paren | exp.Not):
        return _bound(condition.this, columns, layout)
    if isinstance(condition, exp.And | exp.Or):
        bounds = [_bound(part, columns, layout) for part in condition.flatten()]
        return max(bounds) if isinstance(condition, exp.And) else min(bounds)
    known = layout.stored_columns | layout.pruning_columns
    found = [each for each in condition.find_all(exp.Column) if not _is_nested(each, condition)]
    ours = [each for each in found if each.table == SCANNED and each.name.lower() in columns]
    if not ours or isinstance(condition, exp.Is | exp.NEQ):
        return Bound.NONE
    if any(each.table != SCANNED for each in found):
        return Bound.JOINED
    # A name that the table lacks is a script's variable, which counts as a constant.
    if any(each.name.lower() in known - set(columns) for each in found):
        return Bound.NONE
    if not isinstance(condition, _COMPARISONS) or not any(_is_in_plain_sight(each, condition) for each in ours):
        return Bound.WRAPPED
    return Bound.SUBQUERY if condition.find(exp.Table) else Bound.CONSTANT


def _is_nested(column: exp.Column, condition: exp.Expr) -> bool:
    return column.find_ancestor(exp.Select) is not condition.find_ancestor(exp.Select)


def _is_in_plain_sight(column: exp.Column, condition: exp.Expr) -> bool:
    node = column.parent
    while node is not None and node is not condition:
        if not _keeps_pruning(node):
            return False
        node = node.parent
    return True


def _keeps_pruning(node: exp.Expr) -> bool:
    if isinstance(node, exp.Extract):
        return node.name.upper() in ("DATE", "YEAR")
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.TEMPORAL_TYPES)
    return isinstance(node, _PRUNING_WRAPPERS)
