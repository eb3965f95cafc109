"""A filter means one stored value, and the same one in every answer."""

from datetime import date

import pytest

from billing_assets.core.days import Window
from billing_assets.core.errors import UnknownValueError
from billing_assets.reports import explain, slices
from tests.reports import stopped_events
from tests.web.serving import get, serving

pytestmark = pytest.mark.slow

JUNE = Window.month_of(date(2026, 6, 1))
IN_JUNE = {"from": "2026-06-01", "to": "2026-06-30"}


@pytest.fixture(scope="module")
def labelled(shared_site):
    return stopped_events.shared(shared_site)


@pytest.mark.parametrize(
    ("filters", "daily"),
    [
        ({"label:team": "payments"}, 9),
        ({"label:team": "Payments"}, 3),
        ({"vendor": "AWS", "service": "storage", "app": "Web"}, 50),
    ],
)
def test_costs_explain_and_the_page_take_a_filter_alike(labelled, filters, daily):
    project = labelled.project
    with project.reader() as reader:
        [total] = slices.build(reader, project, JUNE, [], filters).rows["total"]
        [whole] = explain.build(reader, project, JUNE, JUNE, filters).rows["whole"]
    assert total["cost_usd"] == whole["after_usd"] == 30 * daily
    with serving(labelled) as client:
        page = client.get("/history", params=filters | IN_JUNE).text
    assert f"{30 * daily:,}" in page.partition('id="total"')[2].partition("</p>")[0]


def test_a_filter_that_could_mean_two_spellings_is_refused(labelled):
    project = labelled.project
    with project.reader() as reader, pytest.raises(UnknownValueError, match="choose: `payments` or `Payments`"):
        explain.build(reader, project, JUNE, JUNE, {"label:team": "PAYMENTS"})


def test_a_label_whose_key_ends_in_a_space_groups_as_it_filters(labelled):
    with serving(labelled) as client:
        rows = get(client, "daily", group_by="vendor , label:team ", period="all", vendor="oci", **IN_JUNE)["rows"]
    assert {row["label:team "] for row in rows} == {"ops", None}
