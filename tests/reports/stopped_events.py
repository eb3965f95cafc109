"""A company whose events stop on 20 July while its bills go on. Its labels differ only in case or in a space."""

from datetime import UTC, datetime

from tests.analysis.attribution.scenario import SOURCES, charge, costs_csv, event, jsonl, toml

NOW = datetime(2026, 8, 5, 12, tzinfo=UTC)
SPLIT = {"name": "database", "match": {"vendor": "aws", "service": "Database"}, "split": {"app": "events"}}
BUDGETS = ({"name": "web", "match": {"app": "web"}, "monthly_usd": 7000}, {"name": "all", "monthly_usd": 30000})
SETTINGS = SOURCES + toml(
    "rules", *({"name": app, "match": {"labels": {"app": app}}, "set": {"app": app}} for app in ("web", "api"))
)


def _charges(day):
    """Web costs $175 a day with its part of the database, and $60 more from 13 July."""
    yield charge(day, 100, "Database")
    for service in ("Compute", "Storage"):
        yield charge(day, 80 if day >= 43 else 50, service, resource="web", labels={"app": "web"})
        yield charge(day, 200, service, resource="api", labels={"app": "api"})
    for cost, labels in ((9, {"team": "payments"}), (3, {"team": "Payments"}), (1, {"team ": "ops"})):
        yield charge(day, cost, provider="Oracle", resource=f"vm{cost}", labels=labels)


def build(site):
    site.configure(SETTINGS + toml("rules", SPLIT) + toml("budgets", *BUDGETS))
    site.write("costs/all.csv", costs_csv([row for day in range(1, 66) for row in _charges(day)]))
    apps = {"03:00:00": "web", "09:00:00": "api", "15:00:00": "web", "23:59:00": "web"}
    site.write("events/all.jsonl", jsonl(event(d, at=at, app=app) for d in range(1, 51) for at, app in apps.items()))
    assert site.run() == {}


def shared(shared_site):
    return shared_site("stopped_events", NOW, build)
