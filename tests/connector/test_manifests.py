"""Deliveries that a manifest describes. It says which parts and days they have."""

from functools import partial

import pytest

from billing_assets.core.days import DAY, Window
from tests.connector.exports import (
    FOCUS,
    alerts,
    assert_held,
    at,
    days,
    focus_row,
    ingest,
    june,
    machines,
    on,
    proven_days,
    total,
)
from tests.connector.providers import aws, azure, copy

WITH_MANIFEST = [
    pytest.param(aws, id="aws, create new"),
    pytest.param(partial(aws, overwrite=True), id="aws, overwrite"),
    pytest.param(azure, id="azure"),
]
CORRECTION = {"ChargeClass": "Correction", "BillingPeriodStart": "2026-06-01T00:00:00Z"}


@pytest.mark.parametrize("layout", WITH_MANIFEST)
@pytest.mark.parametrize(
    ("after", "expected"),
    [
        pytest.param(days(1, 5, 10), 50, id="withdrawn"),
        pytest.param([*days(1, 5, 10), focus_row(-5, 7, **CORRECTION)], 57, id="redated"),
        pytest.param([*days(2, 5, 10), focus_row(-3, 7, **CORRECTION)], 47, id="first day"),
        pytest.param([*days(1, 4, 10), focus_row(-3, 7, **CORRECTION)], 47, id="last day"),
    ],
)
def test_a_delivery_with_a_manifest_restates_its_whole_period(site, layout, after, expected):
    on(site, 6).configure(FOCUS.replace("06-01", "05-01"))
    copy(site, layout([[*days(1, 5, 10), focus_row(-3, 7, **CORRECTION)]], at(6)))
    assert total(site) == 57
    site.now += DAY
    copy(site, layout([after], at(7)))
    assert total(site) == expected


@pytest.mark.parametrize("layout", WITH_MANIFEST)
@pytest.mark.parametrize("manifest_first", [False, True])
def test_a_delivery_waits_for_every_part_and_is_held_if_one_never_comes(site, layout, manifest_first):
    def delivery(last):
        return layout([machines(1, last, 50, "a"), machines(1, last, 50, "b")], at(last + 1))

    copy(on(site, 6), delivery(5))
    assert total(site) == 500
    later = delivery(6)
    copy(on(site, 7), later, [0, -1] if manifest_first else [0])
    assert (total(site), alerts(site)) == (500, [])
    on(site, 8, 2)
    if manifest_first:
        assert_held(site, "anifest.json")
        assert (total(site), proven_days(site)) == (500, {})
    copy(site, later, [1] if manifest_first else [1, -1])
    assert total(site) == 600
    assert set(proven_days(site)) == set(range(1, 7))


@pytest.mark.parametrize("layout", WITH_MANIFEST)
def test_an_old_run_copied_back_changes_nothing(site, layout):
    old = layout([days(1, 30, 10)], at(32))
    copy(on(site, 32), old)
    ingest(site)
    copy(on(site, 33), layout([days(1, 30, 9)], at(33)))
    ingest(site)
    copy(on(site, 34), old)
    assert total(site) == 270


@pytest.mark.parametrize("layout", WITH_MANIFEST)
def test_identical_rows_in_the_parts_of_a_manifest_all_count_and_an_emptied_part_is_no_error(site, layout):
    parts = [days(1, 2), days(1, 2)] + [[]] * (layout is not azure)
    copy(on(site, 3), layout(parts, at(3)))
    assert total(site) == 4


def test_the_manifest_is_found_though_the_path_matches_only_data(site):
    on(site, 9).configure(FOCUS.replace('*"', '*.csv.gz"'))
    copy(site, aws([days(1, 5, 10)], at(6)) | aws([days(2, 5, 1)], at(7)))
    assert total(site) == 4


def test_a_file_that_only_has_the_name_of_a_manifest_is_passed_over(site, put):
    put("a.csv", days(1, 2))
    site.write("in/manifest.json", '{"files": ["a.csv"]}')
    assert total(site) == 2


def test_a_first_delivery_is_not_final_while_its_manifest_may_still_come(site):
    files = azure([machines(1, 5, names="a"), machines(1, 5, names="b")], at(9))
    copy(on(site, 9), files, [0])
    assert (total(site), any(proven_days(site).values())) == (50, False)
    copy(site, files, [1, 2])
    assert (total(site), proven_days(site)[1]) == (100, True)


@pytest.mark.parametrize("overwrite", [False, True])
def test_days_become_final_though_every_run_finds_a_new_delivery_without_its_manifest(site, overwrite):
    for today in (6, 7, 8):
        parts = [machines(1, today - 1, 100 - today / 10, name) for name in "ab"]
        copy(on(site, today), aws(parts, at(today), overwrite), [0, 1])
        ingest(site)
    assert proven_days(site) == {day: day <= 5 for day in range(1, 8)}


def test_a_day_is_not_final_while_a_part_that_is_being_overwritten_may_hold_the_rest_of_it(site):
    copy(on(site, 9), aws([machines(1, 5, names="ab"), machines(1, 5, names="c")], at(9), True), [0, 1])
    ingest(site)
    later = aws([machines(1, 6, names="a"), machines(1, 6, names="bc")], at(10), True)
    copy(on(site, 10), later, [0])
    assert (total(site), any(proven_days(site).values())) == (110, False)
    copy(on(site, 10, 15), later, [1])
    assert (total(site), proven_days(site)[5]) == (180, True)


def test_a_manual_azure_run_replaces_only_its_days(site):
    copy(on(site, 11), azure([days(1, 10, 10)], at(11)))
    copy(site, azure([days(3, 3, 1)], at(11, 11), Window.inclusive(june(3), june(4))))
    assert total(site) == 81
