"""Google taxed May, and June's usage is final before June's tax has come."""

from datetime import UTC, datetime

import pytest

from tests.analysis.close.books import Books
from tests.analysis.close.test_closing import JUNE, copy_of
from tests.connector.exports import days, gcp_row
from tests.harness import Site

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unpublished")]

AWAITED = "gcp has no tax for 2026-06 yet, and had $5.00 the month before"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    books = Books(Site(tmp_path_factory.mktemp("untaxed"), datetime(2026, 7, 8, 12, tzinfo=UTC), lean=True))
    books.sources, books.aws = ["aws", "gcp"], days(-6, 37, 10)
    books.gcp = [gcp_row(day, 2) for day in range(-6, 38)] + [gcp_row(-1, 5, cost_type="tax")]
    books.run()
    return books


@pytest.fixture
def books(built, tmp_path):
    return copy_of(built, tmp_path)


def statuses(books):
    monthly, reconciled = books.report("monthly"), books.report("reconciliation")
    found = [{row["vendor"]: row["status"] for row in rows} for rows in (monthly["by_vendor"], reconciled["rows"])]
    assert found[0] == found[1]
    assert (
        (AWAITED in str(monthly["notes"])) == (AWAITED in str(reconciled["notes"])) == (found[0]["gcp"] != "complete")
    )
    return found[0]


def test_a_month_whose_tax_has_not_come_is_neither_closed_nor_complete(books):
    books.site.now = datetime(2026, 7, 10, 23, tzinfo=UTC)
    status, said = books.billing(*JUNE)
    assert (status, AWAITED in said, "through 2026-07-10" in said) == (1, True, True)
    assert statuses(books) == {"aws": "complete", "figma": "complete", "gcp": "unfinished"}


@pytest.mark.parametrize("end", ["the tax comes", "an invoice matches", "ten days pass"])
def test_the_wait_for_tax_ends(books, end):
    if end == "the tax comes":
        books.gcp.append(gcp_row(30, 5, exported=35, cost_type="tax", invoice={"month": "202606"}))
        books.run()
    elif end == "an invoice matches":
        books.invoices = {"gcp": 60}
        books.configure()
    else:
        books.site.now = datetime(2026, 7, 11, tzinfo=UTC)
    assert statuses(books)["gcp"] == "complete"
    assert books.billing(*JUNE)[0] == 0
