"""Any rules over any rows keep every measure. Each generated case has its own account, so all share two builds."""

import json
import random
import re
from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import prod
from types import SimpleNamespace

import pytest

from billing_assets.core.cost_model import ATTRIBUTED
from billing_assets.core.days import Window
from billing_assets.reports import rules_diff
from tests.analysis.attribution.scenario import SOURCES, charge, costs_csv, event, jsonl, june, section, toml
from tests.harness import Site

pytestmark = pytest.mark.slow

CASES = 60
DAYS = range(1, 7)
NAMES = ["shop", "Shop-PROD", "o'brien", 'say "hi"', "back\\slash", "100%", "a_b", "axb", "{{ 1/0 }}", "{% if", "é|`"]
APPS = ["web", "api", "it's {{ x }}", "a\\b"]
OWN = {"team": ["payments", "growth", "o'brien"], "feature": ["search", "{{ chat }}"]}
TARGET = ("env", "app", *OWN)
BILLIONTH = Decimal("1e-9")
# Byte-seconds, and the most that a file may hold.
HUGE = {0: "864000000000000000", 1: f"{'9' * 24}.{'9' * 9}", 2: f"-{'7' * 24}.000000001"}
MEASURES = (*ATTRIBUTED.measures, "usage_amount")


def random_rows(chance, case):
    def amount():
        return f"{chance.choice([1, 1, -1]) * chance.randrange(10 ** chance.choice([1, 8, 12, 18])) * BILLIONTH:f}"

    for n in range(20):
        columns = {"account": f"case-{case}", "project": chance.choice(NAMES), "resource": f"{case}-{n}"}
        columns["labels"] = {"team": chance.choice(NAMES)} if chance.random() < 0.7 else {}
        row = charge(chance.choice(DAYS), amount(), chance.choice(NAMES), quantity=amount(), **columns)
        row["ConsumedQuantity"] = HUGE.get(n, row["ConsumedQuantity"])
        credits = (f'{{"amount": {amount()}, "type": "{kind}"}}' for kind in ("PROMOTION", "DISCOUNT"))
        yield row | {"EffectiveCost": amount(), "ListCost": amount(), "x_Credits": f"[{', '.join(credits)}]"}


def random_rules(chance, case):
    def glob():
        name = chance.choice(NAMES)
        return chance.choice([name, name.upper(), f"{name[:2]}*", f"*{name[-2:]}", f"?{name[1:]}", "*a*", "*"])

    def weights(values):
        some = chance.sample(values, chance.randint(1, len(values)))
        return {value: chance.choice([1, 3, 70, 0.000001, 33.3, 10**6]) for value in some}

    for n in range(chance.randrange(6)):
        match = {"account": f"case-{case}"}
        match |= chance.choice([{}, {"project": glob()}, {"service": glob()}, {"labels": {"team": glob()}}])
        rule = {"name": f"{case}.{n} {chance.choice(NAMES)}", "match": match, "set": {}, "split": {}}
        for dimension, values in {"app": APPS, **OWN}.items():
            if how := chance.choice(["set", "split", None]):
                rule[how][dimension] = chance.choice(values) if how == "set" else weights(values)
        if "app" not in rule["set"] and chance.random() < 0.3:
            rule["split"]["app"] = "events"
        if not (rule["set"] or rule["split"]) or chance.random() < 0.3:
            rule["set"]["env"] = chance.choice(["prod", "dev"])
        days = zip(("from", "to"), sorted(chance.choices(DAYS, k=2)), strict=True)
        yield rule | {key: str(june(day)) for key, day in days if chance.random() < 0.3}


def fits(glob, value):
    pattern = re.escape(glob).replace(r"\*", ".*").replace(r"\?", ".")
    return value is not None and re.fullmatch(pattern, value, re.IGNORECASE)


def expected_shares(row, rules, events):
    """The model: each target's exact share of a row."""
    values = {"account": row["BillingAccountId"], "project": row["SubAccountId"], "service": row["ServiceName"]}
    team = json.loads(row["Tags"]).get("team")
    day = row["ChargePeriodStart"][:10]
    matching = [
        rule
        for rule in rules
        if all(fits(g["team"], team) if key == "labels" else fits(g, values[key]) for key, g in rule["match"].items())
        and rule.get("from", day) <= day <= rule.get("to", day)
    ]

    def shares(dimension):
        weights = next(filter(None, ((rule["set"] | rule["split"]).get(dimension) for rule in matching)), None)
        if weights == "events":
            weights = Counter(each["app"] for each in events if each["app"] and each["event_timestamp"].startswith(day))
        elif isinstance(weights, str):
            weights = {weights: 1}
        weights = {value: Fraction(str(weight)) for value, weight in (weights or {"unattributed": 1}).items()}
        return {value: weight / sum(weights.values()) for value, weight in weights.items()}

    each = list(map(shares, TARGET))
    return {target: prod(map(dict.get, each, target)) for target in product(*each)}


class Built:
    def __init__(self, site, rules):
        metric = {"name": "shop", "cost": {"labels": {"team": "shop*"}}, "events": "a.*"}
        taxonomy = "[taxonomy]\n" + "".join(f"{name} = []\n" for name in OWN)
        site.configure(SOURCES + taxonomy + toml("rules", *rules) + toml("unit_metrics", metric)).load()
        self.rules = rules
        self.rows = site.rows(ATTRIBUTED.name, ", ".join(["resource_id", "attribution_weight", *TARGET, *MEASURES]))
        self.parts = defaultdict(dict)
        for part in self.rows:
            self.parts[part["resource_id"]][tuple(part[name] for name in TARGET)] = part
        lines = site.rows("billing_norm.fact_cost_line_items", ", ".join(["resource_id", *MEASURES]))
        self.lines = {line["resource_id"]: line for line in lines}
        self.by_merchant = site.total("billing_marts.daily_cost_by_merchant")

    def totals(self, measure, is_own):
        totals = Counter()
        for row in self.rows:
            for target in [(name, row[name]) for name in OWN] if is_own else [(row["env"], row["app"])]:
                totals[target] += row[measure]
        return totals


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
def test_every_measure_of_every_line_item_is_kept_to_the_billionth(world, side):
    built = getattr(world, side)
    split_thrice = [
        parts for parts in built.parts.values() if all(len({key[n] for key in parts}) > 1 for n in (1, 2, 3))
    ]
    assert sum(len(parts) > 1 for parts in built.parts.values()) > 100
    assert split_thrice
    assert sum(len({line[measure] for measure in MEASURES}) == len(MEASURES) for line in built.lines.values()) > 100
    for row in world.rows:
        line, parts = built.lines[row["ResourceId"]], built.parts[row["ResourceId"]].values()
        assert line["cost_usd"] == Decimal(row["BilledCost"])
        for measure in MEASURES:
            assert sum(Fraction(part[measure]) for part in parts) == line[measure]
        assert sum(part["attribution_weight"] for part in parts) == 1
    for part in built.rows:
        assert part["underlying_cost_usd"] == part["amortized_cost_usd"] - part["promotional_credit_usd"]
    assert built.by_merchant == sum(Decimal(row["BilledCost"]) for row in world.rows)


@pytest.mark.parametrize("side", ["before", "after"])
def test_every_part_is_within_a_billionth_of_a_plain_model_for_each_split(world, side):
    built = getattr(world, side)
    for row in world.rows:
        parts, shares = built.parts[row["ResourceId"]], expected_shares(row, built.rules, world.events)
        assert parts.keys() == shares.keys()
        splits = sum(len(set(values)) > 1 for values in zip(*shares, strict=True))
        for (target, share), measure in product(shares.items(), set(MEASURES) - {"underlying_cost_usd"}):
            exact = Fraction(built.lines[row["ResourceId"]][measure]) * share
            assert abs(Fraction(parts[target][measure]) - exact) <= splits * BILLIONTH


@pytest.mark.parametrize("is_own", [False, True])
@pytest.mark.parametrize(("measure", "prefix"), [("cost_usd", ""), ("underlying_cost_usd", "underlying_")])
def test_a_rules_diff_foretells_what_the_build_then_does(world, is_own, measure, prefix):
    rounding = len(world.rows) * BILLIONTH
    before, after = (built.totals(measure, is_own) for built in (world.before, world.after))
    moved = Counter()
    for move in section(world.diff, "own_moves" if is_own else "moves"):
        for end, sign in (("from", -1), ("to", 1)):
            keys = ("dimension", f"{end}_value") if is_own else (f"{end}_env", f"{end}_app")
            moved[tuple(map(move.get, keys))] += sign * move[measure]
    targets = {tuple(row.values())[:2]: row for row in section(world.diff, "own_targets" if is_own else "targets")}
    assert targets.keys() == {*before, *after}
    for target, row in targets.items():
        assert abs(row[f"{prefix}before_usd"] - before[target]) <= rounding
        assert abs(row[f"{prefix}after_usd"] - after[target]) <= rounding
        assert row[f"{prefix}change_usd"] == moved[target]
