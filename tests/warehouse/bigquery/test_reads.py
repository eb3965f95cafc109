"""The judge of cost guards, on statements made to fool it."""

from dataclasses import replace

import pytest

from tests.warehouse.bigquery.reads import faults
from tests.warehouse.bigquery.tools import Query

CAP = 2**30
TABLES = {"p.d.fact": {"timePartitioning": {"field": "day"}}, "p.d.small": {}, "p.d.recent": {}}
BOUND = "day >= date '2026-07-01' and day < date '2026-08-01'"
FACT_BOUND = BOUND.replace("day", "f.day")
MERGE = "merge into `p.d.fact` as f using `p.d.small` as s on false when not matched by source {} then delete"


def sent(sql):
    return Query(sql, {}, {"day": "2026-07-01"}, {"app": "billing-assets", "component": "python"}, CAP, TABLES)


@pytest.mark.parametrize(
    "sql",
    [
        f"select count(*) from `p`.`d`.`fact` where {BOUND} and cost > 0",
        f"select cost from `p.d.fact` where ({BOUND}) or day = @day",
        f"select f.cost from `p.d.small` as s left join `p.d.fact` as f on {FACT_BOUND}",
        f"select * from (select cost from `p.d.fact` where {BOUND})",
        "insert into `p.d.fact` (day) select day from `p.d.small`",
        MERGE.format(f"and {FACT_BOUND}"),
    ],
)
def test_a_guarded_statement_passes(sql):
    assert faults([sent(sql)], CAP) == set()


@pytest.mark.parametrize(
    "sql",
    [
        "select cost from `p.d.fact`",
        "select cost from `p.d.fact` where day >= date '2026-07-01'",
        f"select cost from `p.d.fact` where {BOUND} or cost > 0",
        f"select cost from `p.d.fact` where not ({BOUND})",
        "select cost from `p.d.fact` where day = (select max(day) from `p.d.small`)",
        f"select f.cost from `p.d.fact` as f join `p.d.small` as s on true where {BOUND.replace('day', 's.day')}",
        f"select f.cost from `p.d.fact` as f left join `p.d.small` as s on {FACT_BOUND}",
        "delete from `p.d.fact` where true",
        MERGE.format(""),
    ],
)
def test_a_missing_or_useless_bound_is_found(sql):
    [fault] = faults([sent(sql)], CAP)
    assert fault.startswith("no constant bound on fact.day")


def test_a_view_needs_its_bound_from_within_or_from_its_reader():
    view = sent("create view `p.d.recent` as select day from `p.d.fact` where day >= date '2026-07-01'")
    assert faults([view, sent(f"select day from `p.d.recent` where {BOUND}")], CAP) == set()
    assert len(faults([view, sent("select day from `p.d.recent`")], CAP)) == 1


def test_a_star_and_a_missing_cap_or_label_are_found():
    bare = replace(sent("select s.* from `p.d.small` as s"), labels={}, maximum_bytes_billed=None)
    assert {fault.split(" in ")[0] for fault in faults([bare], CAP)} == {
        "select * from small",
        "no byte cap",
        "no labels",
    }
