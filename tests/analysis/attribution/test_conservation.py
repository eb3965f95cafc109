"""Any rules over any rows keep the total. Each generated case has an account of its own, so all share two builds."""

import json
import random
import re
from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import pytest

from billing_assets.core.days import Window
from billing_assets.reports import rules_diff
from tests.analysis.attribution.scenario import SOURCES, charge, costs_csv, event, jsonl, june, section, toml
from tests.harness import Site

pytestmark = pytest.mark.slow

CASES = 60
DAYS = range(1, 7)
NAMES = ["shop", "Shop-PROD", "o'brien", 'say "hi"', "back\\slash", "100%", "a_b", "axb", "{{ 1/0 }}", "{% if", "é|`"]
APPS = ["web", "api", "it's {{ x }}", "a\\b"]
BILLIONTH = Decimal("1e-9")


def random_rows(chance, case):
    for n in range(20):
        cost = chance.choice([1, 1, -1]) * chance.randrange(10 ** chance.choice([1, 8, 12, 18])) * BILLIONTH
        columns = {"account": f"case-{case}", "project": chance.choice(NAMES), "resource": f"{case}-{n}"}
        columns["labels"] = {"team": chance.choice(NAMES)} if chance.random() < 0.7 else {}
        yield charge(chance.choice(DAYS), f"{cost:f}", chance.choice(NAMES), **columns)


def random_rules(chance, case):
    def glob():
        name = chance.choice(NAMES)
        return chance.choice([name, name.upper(), f"{name[:2]}*", f"*{name[-2:]}", f"?{name[1:]}", "*a*", "*"])

    for n in range(chance.randrange(6)):
        match = {"account": f"case-{case}"}
        match |= chance.choice([{}, {"project": glob()}, {"service": glob()}, {"labels": {"team": glob()}}])
        weights = {app: chance.choice([1, 3, 70, 0.000001, 33.3, 10**6]) for app in chance.sample(APPS, 1 + n % 4)}
        action = chance.choice([{"set": {"app": chance.choice(APPS)}}, {"split": {"app": weights}}, {}])
        action = {"split": {"app": "events"}} if chance.random() < 0.2 else action
        if not action or chance.random() < 0.3:
            action["set"] = action.get("set", {}) | {"env": chance.choice(["prod", "dev"])}
        yield {"name": f"{case}.{n} {chance.choice(NAMES)}", "match": match, **action}


def fits(glob, value):
    pattern = re.escape(glob).replace(r"\*", ".*").replace(r"\?", ".")
    return value is not None and re.fullmatch(pattern, value, re.IGNORECASE)


def expected_shares(row, rules, events):
    """The model: each env and app's exact share of a row."""
    values = {"account": row["BillingAccountId"], "project": row["SubAccountId"], "service": row["ServiceName"]}
    team = json.loads(row["Tags"]).get("team")
    matching = [
        rule
        for rule in rules
        if all(fits(g["team"], team) if key == "labels" else fits(g, values[key]) for key, g in rule["match"].items())
    ]
    env = next((rule["set"]["env"] for rule in matching if "env" in rule.get("set", {})), "unattributed")
    apps = (rule["split"]["app"] if "split" in rule else rule["set"].get("app") for rule in matching)
    weights = next(filter(None, apps), "unattributed")
    if weights == "events":
        day = row["ChargePeriodStart"][:10]
        weights = Counter(each["app"] for each in events if each["app"] and each["event_timestamp"].startswith(day))
    elif isinstance(weights, str):
        weights = {weights: 1}
    weights = {app: Fraction(str(weight)) for app, weight in (weights or {"unattributed": 1}).items()}
    return {(env, app): weight / sum(weights.values()) for app, weight in weights.items()}


class Built:
    def __init__(self, site, rules):
        metric = {"name": "shop", "cost": {"labels": {"team": "shop*"}}, "events": "a.*"}
        site.configure(SOURCES + toml("rules", *rules) + toml("unit_metrics", metric)).load()
        self.rules = rules
        self.parts = defaultdict(dict)
        self.targets = Counter()
        columns = "resource_id, env, app, cost_usd, gross_cost_usd, attribution_weight"
        for part in site.rows("billing_attrib.fact_cost_attributed", columns):
            self.parts[part["resource_id"]][part["env"], part["app"]] = part
            self.targets[part["env"], part["app"]] += part["cost_usd"]
        self.by_merchant = site.total("billing_marts.daily_cost_by_merchant")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    chance = random.Random(6)
    rows = [row for case in range(CASES) for row in random_rows(chance, case)]
    first, second = ([rule for case in range(CASES) for rule in random_rules(chance, case)] for _ in range(2))
    events = [
        event(
            day,
            chance.choice(["a.x", "b.x"]),
            app=chance.choice([*APPS, None]),
            merchant_id=chance.choice([*"mnopq", None]),
        )
        for day in (1, 2, 4, 5)
        for _ in range(chance.randrange(1, 40))
    ]
    site = Site(tmp_path_factory.mktemp("conservation"))
    site.write("costs/all.csv", costs_csv(rows))
    site.write("events/all.jsonl", jsonl(events))
    before = Built(site, first)
    proposed = rules_diff.read_proposal(site.write("other.toml", toml("rules", *second)), site.project.settings)
    diff = rules_diff.build(site.project, proposed, Window.inclusive(june(1), june(30)))
    return SimpleNamespace(rows=rows, events=events, before=before, diff=diff, after=Built(site, second))


@pytest.mark.parametrize("side", ["before", "after"])
def test_every_line_item_is_kept_to_the_billionth(world, side):
    built = getattr(world, side)
    assert sum(len(parts) > 1 for parts in built.parts.values()) > 100
    for row in world.rows:
        parts = built.parts[row["ResourceId"]].values()
        assert sum(part["cost_usd"] for part in parts) == Decimal(row["BilledCost"])
        assert sum(part["gross_cost_usd"] for part in parts) == Decimal(row["BilledCost"])
        assert sum(part["attribution_weight"] for part in parts) == 1
    assert built.by_merchant == sum(Decimal(row["BilledCost"]) for row in world.rows)


@pytest.mark.parametrize("side", ["before", "after"])
def test_every_part_is_within_a_billionth_of_a_plain_model(world, side):
    built = getattr(world, side)
    for row in world.rows:
        parts, shares = built.parts[row["ResourceId"]], expected_shares(row, built.rules, world.events)
        assert parts.keys() == shares.keys()
        for target, share in shares.items():
            assert abs(Fraction(parts[target]["cost_usd"]) - Fraction(row["BilledCost"]) * share) <= BILLIONTH


def test_a_rules_diff_foretells_what_the_build_then_does(world):
    rounding = len(world.rows) * BILLIONTH
    moved = Counter()
    for move in section(world.diff, "moves"):
        moved[move["from_env"], move["from_app"]] -= move["cost_usd"]
        moved[move["to_env"], move["to_app"]] += move["cost_usd"]
    targets = {(row["env"], row["app"]): row for row in section(world.diff, "targets")}
    assert targets.keys() == {*world.before.targets, *world.after.targets}
    for target, row in targets.items():
        assert abs(row["before_usd"] - world.before.targets[target]) <= rounding
        assert abs(row["after_usd"] - world.after.targets[target]) <= rounding
        assert row["change_usd"] == moved[target]
