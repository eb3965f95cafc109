"""Exports that run side by side, and those that only seem to. Nothing here builds."""

from datetime import UTC, date, datetime

import pytest

from billing_assets.checks.freshness import read_freshness
from billing_assets.core.days import DAY, months_after
from tests.vendors.revenue.test_loading_revenue import PERIODS, known, load

SETTINGS = 'start_date = 2026-01-01\n[revenue]\npath = "revenue"\n'
WHOLE = ["2026-01-01 to 2026-06-19"]


def bills(region, months, merchants=5, *, term=1, back=0, spread=False):
    """On the 1st, or `spread` a day apart. `months` count from January, and a `term` of 0 gives no period."""
    rows = []
    for number in range(merchants):
        for day in (months_after(date(2026, 1, 1 + number * spread), month - 1) for month in months):
            start = months_after(day, -back)
            period = f"{start},{months_after(start, term)}" if term else ","
            rows.append(f"{region}{number},500,{day},{period}\n")
    return "".join(rows)


US = bills("us", range(1, 7))


def load_all(site, files):
    return load(site, **{f"{name}_csv": PERIODS + rows for name, rows in files.items()})


def freshness(site):
    with site.project.warehouse() as warehouse:
        [found] = read_freshness(warehouse, site.project)
    return found


@pytest.fixture
def shop(site):
    site.now = datetime(2026, 6, 20, 9, tzinfo=UTC)
    return site.configure(SETTINGS)


def test_a_stopped_export_holds_its_days_back_and_is_named_until_it_is_updated_or_closed(shop):
    said = load_all(shop, {"us": US, "eu": bills("eu", [1])})
    assert known(shop) == ["2026-01-01 to 2026-01-31"]
    for text in (said, load(shop), str(freshness(shop))):
        assert "revenue/eu.csv has no invoice after 2026-01-01" in text
    assert freshness(shop).status == "stale"

    shop.configure(f'{SETTINGS}closed_exports = ["revenue/eu.csv", "eu"]')
    said = load(shop)
    assert "closed_exports names eu, which is no export" in said
    assert "no invoice after" not in said
    assert (known(shop), freshness(shop).status) == (WHOLE, "fresh")

    load_all(shop.configure(SETTINGS), {"eu": bills("eu", [1, 2])})
    assert known(shop) == ["2026-01-01 to 2026-02-28"]
    load_all(shop, {"eu": bills("eu", range(1, 7))})
    assert (known(shop), freshness(shop).status) == (WHOLE, "fresh")


@pytest.mark.parametrize(
    ("files", "last"),
    [
        pytest.param({f"eu-2026-0{n}": bills("eu", [n]) for n in (1, 2, 3)}, "03-31", id="a file a month"),
        pytest.param({"eu": bills("eu", [1, 2, 3], term=0)}, "03-31", id="no periods"),
        pytest.param({"eu": bills("eu", [1, 2, 3], back=1)}, "02-28", id="in arrears"),
        pytest.param({"eu": bills("eu", range(1, 6), 28, spread=True)}, "05-31", id="each on its own day"),
    ],
)
def test_a_stopped_export_is_known_as_far_as_its_invoices_reach(shop, files, last):
    assert load_all(shop, {"us": US, **files}).count("has no invoice after") == 1
    assert known(shop) == [f"2026-01-01 to 2026-{last}"]


ALONGSIDE = {
    "monthly files": {name: bills("eu", [n]) for n, name in enumerate(["jan", "feb", "mar", "apr", "may", "jun"], 1)},
    "dated files of passing customers": {f"2026-0{n}": bills(f"c{n}-", [n]) for n in range(1, 7)},
    "full exports under new names": {"one": bills("eu", [1, 2]), "two": bills("eu", range(1, 7))},
    "history": {"old": bills("us", range(-9, 3)) + bills("left", range(-9, -2), 20)},
    "a product that ended before start_date": {"old": bills("us", [-9]), "older": bills("x", range(-9, 0))},
    "yearly invoices": {"hand": bills("y", [1], term=12) + bills("lapsed", [1], 3, term=2)},
    "manual invoices": {"hand": bills("m", [1, 2], term=0) + bills("left", [1, 2], 2)},
    "one-month pilots": {"hand": bills("pilot", [3], 3)},
    "a move": {"old": bills("eu", [1, 2, 3]), "new": bills("eu", [4, 5, 6], 3) + bills("n", range(1, 7))},
}


@pytest.mark.parametrize("files", ALONGSIDE.values(), ids=ALONGSIDE)
def test_only_the_stopped_export_is_named_among_files_that_have_an_end(shop, files):
    said = load_all(shop, {"us": US, "asia": bills("asia", range(1, 6)), **files})
    assert said.count("has no invoice after") == said.count("revenue/asia.csv has no invoice after") == 1
    assert known(shop) == ["2026-01-01 to 2026-05-31"]


def test_a_move_to_other_ids_or_a_deleted_file_holds_nothing_back(shop):
    load_all(shop, {"old": bills("a", [1, 2, 3]), "new": bills("b", [3, 4, 5, 6])})
    assert known(shop) == WHOLE
    load_all(shop, {"eu": bills("eu", [1, 2, 3, 4])})
    assert known(shop) == ["2026-01-01 to 2026-04-30"]
    (shop.folder / "revenue/eu.csv").unlink()
    load(shop)
    assert known(shop) == WHOLE


def test_refunds_saved_long_before_the_invoices_are_named_and_hold_nothing_back(shop):
    shop.configure(f'{SETTINGS}refunds.path = "revenue/back*"')
    shop.now -= 40 * DAY
    assert "last saved" not in load_all(shop, {"us": bills("us", range(1, 6)), "back": "us1,20,2026-01-09,,\n"})
    shop.now += 40 * DAY
    assert "revenue/back.csv was last saved on 2026-05-11" in load_all(shop, {"us": US})
    assert known(shop) == WHOLE
