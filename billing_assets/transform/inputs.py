"""The settings, as the dbt project reads them through `build_input`."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from billing_assets.completeness import Feed
from billing_assets.config.attribution import DIMENSIONS, UNATTRIBUTED, Rule
from billing_assets.config.settings import Settings
from billing_assets.matching import any_glob_sql, first_rule_sql, match_sql
from billing_assets.project import Project
from billing_assets.vendors.delivery import to_json
from billing_assets.vendors.source import Source


def build_inputs(project: Project, feeds: Sequence[Feed]) -> dict[str, Any]:
    """Everything but the window. Nothing here depends on the time, so it can be fingerprinted."""
    settings, dialect = project.settings, project.dialect
    return {
        "sources": [source_inputs(source, settings) for source in project.sources],
        "feeds": [
            {
                "source": feed.source.name,
                "vendor": feed.vendor,
                "role": feed.source.role,
                "first_day": feed.days.start,
                "last_day": feed.source.until,
            }
            for feed in feeds
            if feed.source.role != "queries"
        ],
        "currency_rates": [
            rate.model_dump() for rate in sorted(settings.currency_rates, key=lambda rate: rate.since, reverse=True)
        ],
        "rules": [_rule_row(position, rule) for position, rule in enumerate(settings.rules, 1)],
        "first_rule": {dimension: first_rule_sql(dialect, settings.rules, dimension) for dimension in DIMENSIONS},
        "split_weights": [
            {"position": position, "app": app, "weight": weight}
            for position, rule in enumerate(settings.rules, 1)
            for app, weight in whole_weights(rule).items()
        ],
        "taxonomy": [
            {"dimension": dimension, "value": value}
            for dimension in ("env", "app")
            for value in known_values(settings, dimension)
        ],
        "taxonomy_limits_apps": bool(settings.taxonomy.app),
        "unit_metrics": [
            {
                "name": metric.name,
                "per": metric.per,
                "cost_sql": match_sql(dialect, metric.cost),
                "events_sql": any_glob_sql(dialect, "event_type", metric.events),
                "has_cost_filter": bool(metric.cost.model_fields_set),
                "vendor_sql": any_glob_sql(dialect, "vendor", metric.cost.vendor),
            }
            for metric in settings.unit_metrics
        ],
    }


def source_inputs(source: Source, settings: Settings) -> dict[str, Any]:
    since = max(settings.start_date, source.since or settings.start_date)
    return {"name": source.name, "type": source.type, "since": since, "until": source.until, **source.build_inputs()}


def known_values(settings: Settings, dimension: str) -> list[str]:
    from_rules = (value for rule in settings.rules for value in rule.values(dimension))
    return sorted({*getattr(settings.taxonomy, dimension), *from_rules, UNATTRIBUTED})


def whole_weights(rule: Rule) -> dict[str, int]:
    """A fixed split's weights as integers in the same ratio, which both engines multiply exactly."""
    if not rule.split or rule.split.app == "events":
        return {}
    places = max(-int(weight.as_tuple().exponent) for weight in (Decimal(1), *rule.split.app.values()))
    return {app: int(weight.scaleb(places)) for app, weight in rule.split.app.items()}


def _rule_row(position: int, rule: Rule) -> dict[str, Any]:
    split = rule.split.app if rule.split else None
    return {
        "position": position,
        "rule_name": rule.name,
        "match_json": to_json(rule.match.model_dump(exclude_defaults=True)),
        **rule.set.model_dump(),
        "attribution_method": "direct" if split is None else "event_split" if split == "events" else "fixed_split",
        "split_json": None if split is None else to_json(split),
    }
