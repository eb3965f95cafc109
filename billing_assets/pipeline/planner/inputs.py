"""The settings, as the dbt project reads them through `build_input`."""

from collections.abc import Sequence
from typing import Any

from billing_assets.analysis.attribution.matching import (
    any_glob_sql,
    event_app_sql,
    first_rule_sql,
    known_values,
    match_sql,
)
from billing_assets.analysis.completeness.days import Feed, feeds_of
from billing_assets.analysis.completeness.past_fees import fees_reported_from
from billing_assets.analysis.duplicates.charges import CHARGE_KEY, sharing_a_vendor
from billing_assets.config.attribution import Match, Rule, UnitMetric, matches_any
from billing_assets.config.margin import MarginSettings
from billing_assets.config.settings import Settings
from billing_assets.connector.delivery import to_json
from billing_assets.connector.registry import is_private
from billing_assets.connector.source import Source
from billing_assets.core.cost_model import SET_BY_RULES, TAXONOMY, smallest_table
from billing_assets.core.days import Window
from billing_assets.pipeline.planner.staged import staging_inputs
from billing_assets.project import Project
from billing_assets.warehouse.dialect import Dialect
from billing_assets.warehouse.interface import Row


def build_inputs(project: Project, loads: Sequence[Row]) -> dict[str, Any]:
    """Everything but the window. Nothing here depends on the time, so it can be fingerprinted."""
    settings, dialect = project.settings, project.dialect
    own = settings.own_dimensions
    fees_from = fees_reported_from(project, loads)
    feeds = feeds_of(project, loads)
    metrics = settings.unit_metrics if settings.events is not None else ()
    return {
        "sources": [
            # A private source's own inputs shape only its staging, which is planned apart.
            _lifetime_inputs(source, settings) if is_private(source) else source_inputs(source, settings)
            for source in project.sources
        ],
        "feeds": [
            {
                "source": feed.source.name,
                "vendor": feed.vendor,
                "role": feed.source.role,
                "first_day": feed.days.start,
                "last_day": feed.source.until,
                "fees_from": fees_from.get(feed.source.name),
            }
            for feed in feeds
            if feed.source.shapes_cost
        ],
        "duplicates": {"are_possible": bool(sharing_a_vendor(feeds)), "charge_key": CHARGE_KEY},
        "currency_rates": [
            rate.model_dump() for rate in sorted(settings.currency_rates, key=lambda rate: rate.since, reverse=True)
        ],
        "rules": [_rule_row(position, rule) for position, rule in enumerate(settings.rules, 1)],
        "own_dimensions": own,
        "first_rule": {name: first_rule_sql(dialect, settings.rules, name) for name in (*SET_BY_RULES, *own)},
        "split_dimensions": sorted({dimension for rule in settings.rules for dimension in rule.splits}),
        "split_weights": [
            {"position": position, "dimension": dimension, "value": value, "weight": weight}
            for position, rule in enumerate(settings.rules, 1)
            for dimension in rule.splits
            for value, weight in rule.whole_weights(dimension).items()
        ],
        "taxonomy": [
            {"dimension": dimension, "value": value}
            for dimension in (*TAXONOMY, *own)
            for value in known_values(settings, dimension)
        ],
        # No model reads these. They shape the marts that Python builds, and a fee dated ahead changes no load.
        "forecast": to_json([[grant.model_dump() for grant in settings.credits], settings.fixed_fees]),
        # These change from day to day, so the plan fills them in after fingerprinting.
        **staging_inputs([]),
        "prepayments": [],
        "event_app": event_app_sql(dialect, settings),
        **_metric_inputs(dialect, metrics, feeds, loads),
        "margin": _margin_inputs(dialect, settings.margin, metrics) if settings.revenue is not None else {},
    }


def window_input(project: Project, window: Window) -> dict[str, Any]:
    history = {"history_start": project.settings.start_date, "history_end": max(project.history.end, window.end)}
    return {"window": {"start": window.start, "end": window.end, **history}}


def source_inputs(source: Source, settings: Settings) -> dict[str, Any]:
    return {**_lifetime_inputs(source, settings), **source.build_inputs()}


def _lifetime_inputs(source: Source, settings: Settings) -> dict[str, Any]:
    since = max(settings.start_date, source.since or settings.start_date)
    tables = [table.short_name for table in source.raw_tables]
    return {"name": source.name, "type": source.type, "raw_tables": tables, "since": since, "until": source.until}


def _metric_inputs(
    dialect: Dialect, metrics: Sequence[UnitMetric], feeds: Sequence[Feed], loads: Sequence[Row]
) -> dict[str, Any]:
    rows = [
        {
            "name": metric.name,
            "per": metric.per,
            "cost_sql": match_sql(dialect, metric.cost),
            "events_sql": any_glob_sql(dialect, "event_type", metric.events),
            "feeds_sql": _awaited_sql(dialect, metric.cost, feeds, loads),
            "drives_cost": bool(metric.cost.column_names()),
        }
        for metric in metrics
    ]
    table = smallest_table(name for metric in metrics for name in metric.cost.column_names())
    return {"unit_metrics": rows, "metric_table": table.partition(".")[2]}


def _awaited_sql(dialect: Dialect, cost: Match, feeds: Sequence[Feed], loads: Sequence[Row]) -> str:
    """The feeds that a metric waits for. A vendor that none has may be in a source that has yet to name its vendors."""
    vendors = cost.vendor
    matched = [feed.vendor for feed in feeds if cost.may_match_feed(feed.source.name, feed.vendor)]
    if not all(any(matches_any(vendor, [glob]) for vendor in matched) for glob in vendors):
        heard = {load["source"] for load in loads}
        vendors += tuple(feed.vendor for feed in feeds if not feed.source.vendor and feed.source.name not in heard)
    return match_sql(dialect, Match.model_construct(source=cost.source, vendor=vendors))


def _margin_inputs(dialect: Dialect, margin: MarginSettings, metrics: Sequence[UnitMetric]) -> dict[str, Any]:
    serving, overhead = (
        f"coalesce({' or '.join(f'({match_sql(dialect, match)})' for match in matches) or 'false'}, false)"
        for matches in (margin.serving, margin.overhead)
    )
    matches = [*margin.serving, *margin.overhead, *(metric.cost for metric in metrics)]
    table = smallest_table(name for match in matches for name in match.column_names())
    return {"serving_sql": f"{serving} and not {overhead}", "table": table.partition(".")[2]}


def _rule_row(position: int, rule: Rule) -> dict[str, Any]:
    split = rule.split.app
    return {
        "position": position,
        "rule_name": rule.name,
        "match_json": to_json(rule.match.model_dump(exclude_defaults=True)),
        "first_day": rule.first_day,
        "last_day": rule.last_day,
        **rule.sets,
        "attribution_method": "direct" if split is None else "event_split" if split == "events" else "fixed_split",
        "split_json": None if split is None else to_json(split),
        **{f"{name}_split_json": to_json(weights) for name, weights in rule.splits.items() if name != "app"},
    }
