"""Which changes to a day's total are listed as restatements."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from billing_assets.core.days import DAY, Window, midnight
from billing_assets.pipeline.build.restatements import changed_totals

THE_DAY = date(2026, 6, 10)


def listed(*builds, since=20):
    """Each build gives each source's total for the day, all of one vendor. They are five days apart."""
    recorded = []
    for number, totals in enumerate(builds):
        built = [
            {"source": source, "vendor": "aws", "usage_date": THE_DAY, "cost_usd": cost and Decimal(cost)}
            | {"is_final": cost is not None}
            for source, cost in totals.items()
        ]
        now = datetime(2026, 6, since, tzinfo=UTC) + 5 * number * DAY
        recorded += changed_totals(
            recorded, built, Window.month_of(THE_DAY), lambda row, at: at >= midnight(THE_DAY + 3 * DAY), now
        )
    return [(row["source"], row["previous_usd"], row["cost_usd"]) for row in recorded if row["is_restatement"]]


@pytest.mark.parametrize(
    ("builds", "expected"),
    [
        pytest.param([{"a": 5, "b": 1}], [], id="the first backfill"),
        pytest.param([{"a": 5}, {"a": 7}], [("a", 5, 7)], id="a correction"),
        pytest.param([{"a": 5}, {"a": 5, "b": 2}], [("b", None, 2)], id="a source is added"),
        pytest.param([{"a": 5}, {"a": 5, "b": 0}], [], id="a free source is added"),
        pytest.param([{"a": 5, "b": None}, {"a": 5, "b": 2}], [("b", None, 2)], id="a missing day arrives"),
        pytest.param([{"a": 5, "b": 2}, {"a": 5}, {"a": 5}], [("b", 2, None)], id="a source is removed"),
        pytest.param([{"a": 5}, {}, {"a": 5}], [("a", 5, None), ("a", None, 5)], id="and returns"),
        pytest.param([{"a": 5}, {"b": 5}], [], id="a source is renamed"),
        pytest.param([{"a": 5}, {"b": 6}], [("a", 5, None), ("b", None, 6)], id="a source is replaced"),
        pytest.param([{"a": 5}, {"a": None}, {"a": 5}], [], id="a day is unknown for a while"),
    ],
)
def test_every_change_to_a_settled_day_is_listed(builds, expected):
    assert listed(*builds) == expected


def test_a_day_that_was_not_yet_due_at_the_last_build_is_no_restatement():
    assert listed({"a": 5, "b": None}, {"a": 5, "b": 2}, since=11) == []


def test_a_source_that_takes_over_is_listed_with_the_one_that_left_though_its_day_was_not_yet_due():
    assert listed({"a": 5}, {"b": 2}, since=11) == [("a", 5, None), ("b", None, 2)]
