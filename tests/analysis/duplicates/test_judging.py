"""Which rows of two sources are taken for the same cost. Ingestion alone decides, so nothing is built."""

import json
import random
from collections import Counter
from datetime import timedelta
from itertools import product

import pytest

from billing_assets.analysis.duplicates.record import read_duplicates, record_duplicates
from billing_assets.checks.doctor import examine
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.warehouse.duckdb.published import INDEX, published_folder
from billing_assets.warehouse.tables.duplicates import DUPLICATE_COSTS
from tests.connector.exports import as_csv, as_jsonl, focus_row, gcp_row, june

pytestmark = pytest.mark.usefixtures("unpublished")

DAYS = range(1, 6)


def load(site, *sources):
    """Each is a list of FOCUS or GCP rows."""
    toml = "start_date = 2026-06-01\n"
    for name, rows in zip("abc", sources, strict=False):
        kind, text = ("focus", as_csv) if "BilledCost" in rows[0] else ("gcp", as_jsonl)
        site.write(f"{name}/june", text(rows))
        toml += f'[sources.{name}]\ntype = "{kind}"\npath = "{name}/*"\n'
    assert site.configure(toml).ingest() == {}


def left_out(site):
    """The days on which each source has rows that do not count."""
    rows = site.query(
        "select source, count(distinct usage_date) as days from ops.duplicate_costs "
        "where action like 'drop%' and (source, usage_date) in (select (source, usage_date) from ops.load_ledger) "
        "group by 1"
    )
    return {row["source"]: row["days"] for row in rows}


def daily(row, cost=10, **columns):
    return [row(day, cost, **columns) for day in DAYS]


def google(cost=10, **columns):
    return daily(focus_row, cost, ProviderName="Google Cloud", BillingAccountId="A", **columns)


def hours(start, end):
    times = {"ChargePeriodStart": f"{june(1)}T{start}:00:00Z", "ChargePeriodEnd": f"{june(1)}T{end}:00:00Z"}
    return [focus_row(1, 5, ResourceId="vm", **times)]


SAME = {
    "standard and detailed": (daily(gcp_row), daily(gcp_row, resource={"name": "vm"})),
    "one project of the export": (daily(gcp_row) + daily(gcp_row, 7, project={"id": "lab"}), google()),
    "all paid by credits": (daily(gcp_row, credits=[{"amount": -10}]), google(0, ListCost=10)),
    "rounded differently": (daily(gcp_row, 10.000001), google()),
    "one resource group of the subscription": (
        daily(focus_row, ResourceId="vm") + daily(focus_row, ResourceId="db"),
        daily(focus_row, ResourceId="VM"),
    ),
    "repriced throughout": [daily(focus_row, cost, ResourceId="vm", ConsumedQuantity=24) for cost in (10, 9)],
}
DIFFERENT = {
    "billing accounts": (daily(focus_row), daily(focus_row, BillingAccountId="other")),
    "services": (daily(focus_row), daily(focus_row, ServiceName="Storage")),
    "teams with no account id": [daily(focus_row, BillingAccountId="", Tags=f'{{"team": "{t}"}}') for t in "xy"],
    "amounts, but for one day": (daily(focus_row), [focus_row(day, 10 * day) for day in DAYS]),
    "halves of a day": (hours("00", "12"), hours("12", "23")),
    "resource groups that each pay a fee": [daily(focus_row, ResourceId=name) + daily(focus_row, 1) for name in "xy"],
    "accounts that cost nothing": (daily(focus_row, 0), daily(focus_row, 0)),
}


@pytest.mark.parametrize("case", SAME)
def test_one_bill_is_recognized_in_two_forms(site, case):
    load(site, *SAME[case])
    assert sum(left_out(site).values()) == len(DAYS)


@pytest.mark.parametrize("case", DIFFERENT)
def test_sources_that_only_look_alike_both_count(site, case):
    load(site, *DIFFERENT[case])
    assert left_out(site) == {}


def test_doctor_names_both_sources_and_only_when_they_share_cost(site):
    def said():
        return [(each.status, each.detail) for each in examine(site.project) if each.subject == "duplicates"]

    load(site, daily(gcp_row), daily(focus_row))
    assert said() == []
    load(site, daily(gcp_row), daily(focus_row), google())
    assert said() == [
        (
            "note",
            "sources.a and sources.c deliver the same gcp cost for 2026-06-01 to 2026-06-05. It is counted once. "
            "Remove sources.c: sources.a has all of its cost.",
        )
    ]


def test_of_three_copies_exactly_one_counts_on_each_day(site):
    load(site, daily(focus_row), [*daily(focus_row)[:4], focus_row(5, 8)], daily(focus_row))
    dropped = site.query(
        "select count(distinct source) as n from ops.duplicate_costs where action = 'drop_day' group by usage_date"
    )
    assert [row["n"] for row in dropped] == [2] * len(DAYS)


def test_copies_stay_copies_when_one_is_repriced_throughout(site):
    load(site, daily(focus_row), daily(focus_row))
    site.now += timedelta(hours=1)
    load(site, daily(focus_row), daily(focus_row, 9))
    assert left_out(site) == {"a": len(DAYS)}


def test_an_old_export_that_is_added_later_does_not_undo_a_restatement(site):
    current = [focus_row(1, 7), *daily(focus_row)[1:]]
    load(site, current)
    site.now += timedelta(hours=1)
    load(site, current, daily(focus_row)[:4])
    assert left_out(site) == {"b": 4}


def test_a_new_day_from_both_copies_leaves_earlier_days_as_they_were_built(site):
    def fingerprints():
        with site.project.warehouse() as warehouse:
            return read_plan(warehouse, site.project).own_inputs["costs"]

    load(site, daily(focus_row), daily(focus_row))
    before = fingerprints()
    site.now += timedelta(hours=1)
    load(site, daily(focus_row), [*daily(focus_row), focus_row(6, 10)])
    assert [fingerprints()[june(day)] for day in DAYS[:-1]] == [before[june(day)] for day in DAYS[:-1]]


def test_days_are_compared_once_and_other_vendors_never(site):
    load(site, daily(focus_row), daily(focus_row), daily(gcp_row))
    sql = "select vendor, count(*) as n from ops.source_comparisons group by 1"
    assert site.query(sql) == [{"vendor": "aws", "n": 2 * len(DAYS)}]
    with site.project.warehouse() as warehouse:
        record_duplicates(site.project, warehouse)
    assert site.query(sql) == [{"vendor": "aws", "n": 2 * len(DAYS)}]


def test_a_copy_that_an_earlier_release_published_can_be_read(site):
    load(site, daily(focus_row), daily(focus_row))
    with site.project.reader():
        pass  # which publishes
    file = published_folder(site.project.settings) / INDEX
    index = json.loads(file.read_text())
    del index["tables"][DUPLICATE_COSTS.name]
    file.write_text(json.dumps(index))
    with site.project.reader() as reader:
        assert read_duplicates(reader, site.project) == []
        assert read_plan(reader, site.project).builds()


@pytest.mark.parametrize("seed", range(8))
def test_any_three_parts_of_one_bill_count_each_charge_exactly_once(site, seed):
    chance = random.Random(seed)
    resources = list(product(("shop", "lab"), ("vm", "db")))
    cost = {charge: chance.randint(1, 3) for charge in product(range(1, 9), resources)}
    held = {
        name: set(
            product(range(chance.randint(1, 4), chance.randint(5, 9)), chance.sample(resources, chance.randint(1, 4)))
        )
        for name in "abc"
    }

    def row(day, resource):
        return focus_row(day, cost[day, resource], SubAccountId=resource[0], ResourceId="/".join(resource))

    load(site, *([row(*charge) for charge in sorted(charges)] for charges in held.values()))
    counted = {name: set(charges) for name, charges in held.items()}
    for each in site.query("select * from ops.duplicate_costs where action like 'drop%'"):
        counted[each["source"]] -= {
            (day, resource)
            for day, resource in held[each["other_source" if each["action"] == "drop_charges" else "source"]]
            if june(day) == each["usage_date"] and each["project"] in (None, resource[0])
        }
    assert Counter(charge for charges in counted.values() for charge in charges) == Counter(set().union(*held.values()))


def test_one_accounts_export_and_focus_files_count_once_though_their_amounts_differ(site):
    load(site, daily(gcp_row, 30), google(30.01))
    assert left_out(site)
