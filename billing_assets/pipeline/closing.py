"""Closing a month, and comparing a closed one with what has been built since."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from billing_assets.analysis.close.basis import Basis, fingerprint
from billing_assets.analysis.close.journal import (
    Entry,
    Statement,
    TieOut,
    basis_of,
    compare,
    read_entries,
    read_statement,
    rows_to_store,
)
from billing_assets.analysis.close.lines import BuiltLine, days_behind, read_lines, total
from billing_assets.analysis.close.listing import list_changes
from billing_assets.analysis.close.tie_out import tie_out
from billing_assets.analysis.completeness.days import list_days
from billing_assets.analysis.invoices import days_of
from billing_assets.core.cost_model import TAXONOMY
from billing_assets.core.errors import BillingError, NothingBuiltError
from billing_assets.core.money import dollars
from billing_assets.core.tracks import Track
from billing_assets.pipeline.planner.plan import Plan, read_plan
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader, Row, Warehouse


@dataclass(frozen=True)
class Outcome:
    tie_out: TieOut
    is_frozen: bool
    """Whether this call froze a statement."""
    stands_since: datetime | None = None
    """When it was closed, if that was earlier and nothing has changed."""


def close_month(project: Project, warehouse: Warehouse, month: str, *, force: bool = False) -> Outcome:
    """Freezes the month if it ties out. `force` overrides every problem but figures that are not built.

    A closed month whose figures stand is tied out again if its invoices have changed.
    """
    days = days_of(month)
    if not days & project.history:
        raise BillingError(f"{month} lies outside {project.history}, which runs from start_date to today.")
    plan = read_plan(warehouse, project)
    if not plan.recorded[Track.COSTS]:
        raise NothingBuiltError
    # First, since the marts lack the column of a dimension that was never built.
    _refuse_stale(plan, month, days.end)
    dimensions = dimensions_of(project)
    lines = read_lines(warehouse, project, month, dimensions)
    _refuse_stale(plan, month, days_behind(month, lines).end)

    found = tie_out(warehouse, project, month, dimensions, lines)
    if entries := read_entries(warehouse).get(month, []):
        statement = read_statement(warehouse, entries)
        if difference := _difference(warehouse, project, statement):
            found = replace(found, problems=(*found.problems, difference))
        elif found.invoices == statement.tie_out.invoices:
            return Outcome(statement.tie_out, is_frozen=False, stands_since=statement.closed_at)
    if found.problems and not force:
        return Outcome(found, is_frozen=False)
    basis = with_builds(basis_of(warehouse, project, month, dimensions, lines), plan.recorded[Track.COSTS])
    freeze(warehouse, Entry(month, entries[-1].sequence + 1 if entries else 1, project.clock(), basis, found), lines)
    return Outcome(found, is_frozen=True)


def dimensions_of(project: Project) -> tuple[str, ...]:
    return (*TAXONOMY, *project.settings.own_dimensions)


def freeze(warehouse: Warehouse, entry: Entry, lines: Sequence[BuiltLine]) -> None:
    for table, rows in rows_to_store(entry, lines).items():
        warehouse.append(table, rows)


def with_builds(basis: Basis, marks: Mapping[date, Row]) -> Basis:
    """`marks` are the latest rows of `ops.built_days` for costs."""
    built = sorted((day, row["all_inputs"]) for day, row in marks.items() if day < basis.until)
    return replace(basis, builds=fingerprint(built))


def stale_before(plan: Plan, until: date) -> list[date]:
    """Any earlier day can hold a correction that is on the month's invoice."""
    return [day for day in plan.stale_days(Track.COSTS) if day < until]


def _refuse_stale(plan: Plan, month: str, until: date) -> None:
    if stale := stale_before(plan, until):
        raise BillingError(
            f"{month} cannot be closed, even by force: {list_days(stale)} is not built from the latest data and "
            "settings. Run `billing run` first."
        )


def _difference(reader: Reader, project: Project, statement: Statement) -> str | None:
    """How a statement frozen now would differ from this one."""
    month = statement.month
    changes = [*(change for _, change in statement.changes), *compare(reader, project, statement)[1]]
    if list_changes(month, ((None, change) for change in changes)):
        moved = total(changes, month)["cost_usd"]
        how = f"its total has changed by {dollars(moved, signed=True)}" if moved else "its lines have changed"
    elif statement.tie_out.dimensions != dimensions_of(project):
        how = "the dimensions have changed"
    else:
        return None
    closed = f"{month} was closed on {statement.closed_at:%Y-%m-%d} at {dollars(statement.tie_out.cost_usd)}"
    return f"{closed}, and {how}. A new statement takes the place of that one, which stays stored."
