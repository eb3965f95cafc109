"""`billing rules diff`. Rules can match any column, so unlike the other reports this one reads the line items."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from billing_assets.analysis.attribution.coverage import share
from billing_assets.analysis.attribution.rules_diff import Amounts, Diff, Shift, diff_rules, no_cost
from billing_assets.analysis.completeness.days import BY_APP, cost_days
from billing_assets.analysis.completeness.gaps import describe_gaps, describe_untested
from billing_assets.config.attribution import UNATTRIBUTED
from billing_assets.config.settings import Settings, read_toml
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.core.money import ZERO, dollars
from billing_assets.project import Project
from billing_assets.reports.coverage import differ
from billing_assets.reports.measures import in_every_measure, key_in
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Row
from billing_assets.warehouse.marks import read_marks

_MEASURES = (Counting.BILLED, Counting.AMORTIZED, Counting.UNDERLYING)
_MOVED = in_every_measure(Column("cost_usd", "Cost", "money", measure=Counting.BILLED), measures=_MEASURES)
_MOVES = (
    Column("from_env", "From env"),
    Column("from_app", "From app"),
    Column("to_env", "To env"),
    Column("to_app", "To app"),
    *_MOVED,
)
_OWN_MOVES = (Column("dimension", "Dimension"), Column("from_value", "From"), Column("to_value", "To"), *_MOVED)
_CHANGE = in_every_measure(
    Column("before_usd", "Before", "money", measure=Counting.BILLED),
    Column("after_usd", "After", "money", measure=Counting.BILLED),
    Column("change_usd", "Change", "change", measure=Counting.BILLED),
    measures=_MEASURES,
)
_RANKED_BY = ("underlying_cost_usd", "cost_usd")
_IDLE = (Column("rule", "Rule"), Column("problem", "Problem"), Column("shadowed_by", "By"))


def read_proposal(file: Path, current: Settings) -> Settings:
    """A whole settings file, or only `[[rules]]`, which are then held to the current taxonomy."""
    if not file.exists():
        raise SettingsError(f"{file} does not exist. Name a TOML file that holds the [[rules]] to try.")
    document = read_toml(file)
    inherited = (
        {} if "start_date" in document else {"start_date": current.start_date, "taxonomy": dict(current.taxonomy)}
    )
    proposed = Settings.parse(inherited | document, file)
    if "rules" not in document:
        raise SettingsError(f"{file} has no [[rules]]. To compare with no rules at all, write `rules = []`.")
    return proposed


def build(project: Project, proposed: Settings, window: Window) -> Report:
    with project.reader() as reader:
        gaps = describe_gaps(cost_days(reader, project, window, by=BY_APP))
    # DuckDB's published copy holds only the marts, so there the line items need the warehouse's lock.
    with project.warehouse() if project.dialect.engine == "duckdb" else project.reader() as reader:
        diff = diff_rules(reader, project.settings, proposed, window)
        untested = describe_untested(read_marks(reader).untested_days(window))
    if not diff.env_and_app.before:
        raise SettingsError(f"{window} holds no cost to try the rules on. Choose other days with --from and --to.")
    still = "No cost would change its env or app." if diff.own.moves else "Nothing would move."
    moves = _moves(diff.env_and_app, ("from_env", "from_app", "to_env", "to_app"))
    own_moves = _moves(diff.own, ("dimension", "from_value", "dimension", "to_value"))
    own = " and ".join(diff.own_dimensions)
    by_own = [
        Section("own_moves", f"Cost that would move by {own}", _OWN_MOVES, own_moves, "None."),
        _targets("own_targets", f"By {own}", diff.own, ("dimension", "value")),
    ]
    sections = [
        Section("moves", f"Cost that would move, {window}", _MOVES, moves, still),
        _targets("targets", "By env and app", diff.env_and_app, ("env", "app")),
        *(by_own if own else ()),
        _coverage(diff),
        Section("idle_rules", "Proposed rules that decide nothing on these days", _IDLE, _idle_rules(diff), "None."),
    ]
    return Report(window, sections, [*_notes(diff, own_moves), *dict.fromkeys([*untested, *gaps])])


def _moves(shift: Shift, keys: Sequence[str]) -> list[Row]:
    moves = sorted(shift.moves.items(), key=lambda move: (*(-abs(move[1][key]) for key in _RANKED_BY), move[0]))
    return [dict(zip(keys, (*origin, *destination), strict=True)) | cost for (origin, destination), cost in moves]


def _targets(key: str, title: str, shift: Shift, names: tuple[str, str]) -> Section:
    rows = []
    for target in sorted({*shift.before, *shift.after}):
        row: Row = dict(zip(names, target, strict=True))
        for measure in _MEASURES:
            before, after = (costs.get(target, no_cost())[measure.column] for costs in (shift.before, shift.after))
            amounts = {"before_usd": before, "after_usd": after, "change_usd": after - before}
            row |= {key_in(measure, name): amount for name, amount in amounts.items()}
        rows.append(row)
    if differ(rows, "before_usd", "underlying_before_usd") or differ(rows, "after_usd", "underlying_after_usd"):
        title += ", in underlying cost"
    columns = (*(Column(name, name.capitalize()) for name in names), *_CHANGE)
    return Section(key, title, columns, rows)


def _coverage(diff: Diff) -> Section:
    rows = []
    for side, costs in ((diff.before, diff.env_and_app.before), (diff.after, diff.env_and_app.after)):
        whole = _total(costs.values())
        part = _total(cost for target, cost in costs.items() if UNATTRIBUTED in target)
        rows.append(
            {
                "rules": side.name,
                "unattributed_cost_usd": part["cost_usd"],
                "unattributed_share": share(part["absolute_gross_usd"], whole["absolute_gross_usd"]),
                "unattributed_underlying_cost_usd": part["underlying_cost_usd"],
                "unattributed_absolute_share": share(part["absolute_cost_usd"], whole["absolute_cost_usd"]),
            }
        )
    both = differ(rows, "unattributed_cost_usd", "unattributed_underlying_cost_usd")
    columns = (
        Column("rules", "Rules"),
        Column("unattributed_cost_usd", "Unattributed, billed" if both else "Unattributed", "money"),
        Column("unattributed_share", "Share of gross", "share", in_table=False),
        Column("unattributed_underlying_cost_usd", "Unattributed, underlying", "money", in_table=both),
        Column("unattributed_absolute_share", "Share", "share"),
    )
    return Section("coverage", "Coverage", columns, rows)


def _total(costs: Iterable[Mapping[str, Any]]) -> Amounts:
    listed = list(costs)
    return {measure: sum((cost[measure] for cost in listed), ZERO) for measure in no_cost()}


def _notes(diff: Diff, own_moves: Sequence[Row]) -> list[str]:
    """What the main table, which is all that CSV holds, does not show."""
    changes = {"have its service set differently": diff.renamed} | {
        f"change its {name}": _total(move for move in own_moves if move["dimension"] == name)
        for name in diff.own_dimensions
    }
    return [f"{_in_words(cost)} would {what}." for what, cost in changes.items() if any(map(cost.get, _RANKED_BY))]


def _in_words(cost: Amounts) -> str:
    underlying, billed = (dollars(cost[key]) for key in _RANKED_BY)
    return billed if underlying == billed else f"{underlying} of underlying cost ({billed} billed)"


def _idle_rules(diff: Diff) -> list[Row]:
    rows = []
    for rule in diff.after.rules:
        winners = diff.winners.get(rule.name, set())
        if rule.name not in winners:
            problem = "shadowed" if winners else "matches nothing"
            rows.append({"rule": rule.name, "problem": problem, "shadowed_by": ", ".join(sorted(winners)) or None})
    return rows
