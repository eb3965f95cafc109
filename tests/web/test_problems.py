from unittest import mock

import pytest

from billing_assets.core.errors import WarehouseError
from billing_assets.project import Project
from tests.harness import Site
from tests.web.serving import API, PAGES, serving


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(Site(tmp_path_factory.mktemp("empty")).configure("start_date = 2026-06-01")) as client:
        yield client


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("from=yesterday", "from: write a day as"),
        ("to=20", "to: write a day as"),
        ("to=2026-02-30", "to: write a day as"),
        ("from=2026-07-02&to=2026-07-01", "from: 2026-07-02 is after"),
        ("from=9999-12-31", "from: 9999-12-31 is after today"),
        ("to=0001-01-01", "to: 0001-01-01 is before"),
        ("vendr=gcp", "vendr: unknown parameter"),
        ("vendor=gcp&vendor=aws", "vendor: give it only once"),
        (f"vendor={'x' * 2001}", "vendor: String should have at most"),
        ("group_by=vendor;drop", "group_by: Input should be"),
        ("period=week", "period: Input should be"),
        ("measure=net", "measure: Input should be"),
        ("format=xml", "format: Input should be"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_parameter_is_named(client, query, named):
    for path in (f"{API}/daily", "/history"):
        response = client.get(f"{path}?{query}")
        assert (response.status_code, named in response.text) == (422, True), response.text[-400:]


def test_an_empty_warehouse_says_what_to_do(client):
    for path in (*PAGES, f"{API}/daily"):
        response = client.get(path)
        assert (response.status_code, "billing run" in response.text) == (503, True)
    assert client.get("/healthz").json() == {"status": "ok"}


def test_an_unreachable_warehouse_says_what_to_do(client):
    with mock.patch.object(Project, "reader", side_effect=WarehouseError("BigQuery: <refused>")):
        page, reply = client.get("/"), client.get(f"{API}/forecast")
    assert (page.status_code, reply.status_code) == (503, 503)
    assert "BigQuery: &lt;refused&gt;" in page.text and "billing doctor" in page.text
    assert reply.json()["detail"].startswith("BigQuery: <refused>")


def test_the_api_only_reads(client):
    assert client.post(f"{API}/daily").status_code == 405
    assert client.get(f"{API}/nowhere").status_code == 404
