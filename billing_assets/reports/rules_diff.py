"""`billing rules diff`. Rules can match any column, so unlike the other reports this one reads the line items."""

from pathlib import Path

from billing_assets.analysis.attribution.coverage import share
from billing_assets.analysis.attribution.rules_diff import Diff, diff_rules
from billing_assets.analysis.completeness.days import cost_days, describe_gaps
from billing_assets.config.settings import Settings, read_toml
from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.core.money import ZERO, dollars
from billing_assets.project import Project
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Row

_MOVES = (
    Column("from_env", "From env"),
    Column("from_app", "From app"),
    Column("to_env", "To env"),
    Column("to_app", "To app"),
    Column("cost_usd", "Cost", "money"),
)
_TARGETS = (
    Column("env", "Env"),
    Column("app", "App"),
    Column("before_usd", "Before", "money"),
    Column("after_usd", "After", "money"),
    Column("change_usd", "Change", "change"),
)
_COVERAGE = (
    Column("rules", "Rules"),
    Column("unattributed_cost_usd", "Unattributed", "money"),
    Column("unattributed_share", "Share of gross", "share"),
)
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
        gaps = describe_gaps(cost_days(reader, project, window))
    # DuckDB's published copy holds only the marts, so there the line items need the warehouse's lock.
    with project.warehouse() if project.dialect.engine == "duckdb" else project.reader() as reader:
        diff = diff_rules(reader, project.settings, proposed, window)
    if not diff.before.costs:
        raise SettingsError(f"{window} holds no cost to try the rules on. Choose other days with --from and --to.")
    sections = [
        Section("moves", f"Cost that would move, {window}", _MOVES, _moves(diff), "Nothing would move."),
        Section("targets", "By env and app", _TARGETS, _targets(diff)),
        Section("coverage", "Coverage", _COVERAGE, _coverage(diff)),
        Section("idle_rules", "Proposed rules that decide nothing on these days", _IDLE, _idle_rules(diff), "None."),
    ]
    renamed = [f"{dollars(diff.renamed_usd)} would have its service set differently."] if diff.renamed_usd else []
    return Report(window, sections, [*renamed, *gaps])


def _moves(diff: Diff) -> list[Row]:
    moves = sorted(diff.moves.items(), key=lambda move: (-abs(move[1]), move[0]))
    keys = [column.key for column in _MOVES]
    return [dict(zip(keys, (*origin, *destination, cost), strict=True)) for (origin, destination), cost in moves]


def _targets(diff: Diff) -> list[Row]:
    rows = []
    for env, app in sorted({*diff.before.costs, *diff.after.costs}):
        before, after = (side.costs.get((env, app), ZERO) for side in (diff.before, diff.after))
        rows.append({"env": env, "app": app, "before_usd": before, "after_usd": after, "change_usd": after - before})
    return rows


def _coverage(diff: Diff) -> list[Row]:
    return [
        {
            "rules": side.name,
            "unattributed_cost_usd": side.unattributed_cost_usd,
            "unattributed_share": share(side.unattributed_gross_usd, diff.gross_usd),
        }
        for side in (diff.before, diff.after)
    ]


def _idle_rules(diff: Diff) -> list[Row]:
    rows = []
    for rule in diff.after.rules:
        winners = diff.winners.get(rule.name, set())
        if rule.name not in winners:
            problem = "shadowed" if winners else "matches nothing"
            rows.append({"rule": rule.name, "problem": problem, "shadowed_by": ", ".join(sorted(winners)) or None})
    return rows
