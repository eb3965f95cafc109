"""Sources in buckets, through the real clients."""

import time
from dataclasses import replace
from itertools import count

import pytest

from billing_assets.connector.buckets import process
from billing_assets.connector.files import listing
from billing_assets.connector.files.listing import find_files
from billing_assets.core.errors import SourceError
from billing_assets.pipeline.ingest.load import fetch_context, load_source
from tests.analysis.attribution.scenario import event, jsonl, stored_events
from tests.connector import providers
from tests.connector.exports import as_csv, at, committed, days, ingest, total

pytestmark = pytest.mark.slow
one_cloud = pytest.mark.parametrize("store", ["gs"], indirect=True)

TREE = [
    "top.csv",
    "in/a.csv",
    "in/b.CSV.gz",
    "in/bills [1].csv",
    "in/notes.md",
    "in/stray.xlsx",
    "in/~$a.csv",
    "in/.hidden.csv",
    "in/.cache/c.csv",
    "in/Manifest.json",
    "in/day=1/é +%20#.csv",
    "in/day=1/deep/d.csv.zip",
    "in/spark.parquet/part-0.parquet",
    "inbox/e.csv",
]
PATTERNS = [
    *("", "in", "in/", "in/spark.parquet", "none"),
    *("in/a.csv", "in/notes.md", "in/bills [1].csv", "in/Manifest.json", "in/none.csv"),
    *("*", "in/*", "in/*.csv", "in/[ab].*", "in/.*", "in/day=?", "none/*.csv"),
    *("in/**", "in/**/*", "in/**/*.csv", "in/*/*", "in/day=?/*.csv", "in*/?.csv", "**/?.csv"),
]


def test_a_path_matches_in_a_bucket_what_it_matches_on_a_disk(store, site):
    store.put({name: name for name in TREE})
    for name in TREE:
        site.write(f"disk/{name}", name)
    with fetch_context(store.configure("sources.focus").project) as context:
        for pattern in PATTERNS:
            local, remote = (find_files(context, f"{root}/{pattern}") for root in ("disk", store.url))
            assert [(file.name, file.size, file.path.read_bytes()) for file in remote] == [
                (file.name.replace("disk", store.url, 1), file.size, file.path.read_bytes()) for file in local
            ], pattern


def test_a_run_lists_only_the_fixed_prefix_and_downloads_only_what_changed(store):
    store.put({"june.csv": as_csv(days(1, 30)), "july.csv": as_csv(days(31, 35))}, "cost/2026/")
    store.put({"logs/other.csv": "not ours"})
    site = store.configure("sources.focus", "cost/*/*.csv")
    assert total(site) == 35
    assert all(each.listed.startswith("cost/") for each in store.gateway.requests if each.listed is not None)
    assert store.gateway.downloads() == ["cost/2026/july.csv", "cost/2026/june.csv"]

    assert str(ingest(site)) == "nothing new"
    assert not any(each.is_for_object for each in store.gateway.requests)

    store.put({"cost/2026/july.csv": as_csv(days(31, 36))})
    assert total(site) == 36
    assert store.gateway.downloads() == ["cost/2026/july.csv"]


def test_a_rewrite_of_the_same_size_is_read_however_soon_it_follows(store):
    project = replace(store.configure("sources.focus").project, sleep=time.sleep)
    for cost in (1, 2):
        store.put({"june.csv": as_csv(days(1, 30, cost))})
        load_source(project, project.sources[0])
    assert sum(committed(store.site).values()) == 60


@pytest.mark.parametrize(
    ("store", "within"),
    [("s3", "cost/focus/data/"), ("gs", "cost/focus/data/**/*.gz"), ("az", "cost")],
    indirect=["store"],
)
def test_the_manifest_decides_even_from_outside_the_path(store, within):
    store.put(providers.aws([days(1, 9, 5)], at(10)), "cost/")
    store.put(newer := providers.aws([days(1, 5), days(6, 10)], at(11)), "cost/")
    site = store.configure("sources.focus", within)
    assert total(site) == 10
    parts = [f"cost/{key}" for key in newer if "/data/" in key]
    assert [key for key in store.gateway.downloads() if "/data/" in key] == parts

    ingest(site)
    assert store.gateway.downloads() == []

    arriving = providers.aws([days(1, 6, 2), days(7, 12, 2)], at(13))
    store.put(dict(list(arriving.items())[1:]), "cost/")
    site.now = at(60)
    assert total(site) == 10


@pytest.mark.parametrize("store", ["az"], indirect=True)
def test_each_run_of_an_azure_export_is_judged_by_the_manifest_beside_it(store):
    for day in (5, 6, 7):
        store.put(providers.azure([days(1, 3), days(4, day)], at(day)), "cost/")
    site = store.configure("sources.focus", "cost/**/*.csv")
    assert total(site) == 7
    assert len([key for key in store.gateway.downloads() if key.endswith(".csv")]) == 2
    ingest(site)
    assert store.gateway.downloads() == []


@pytest.mark.parametrize(("store", "last_day"), [("s3", 2), ("gs", 12), ("az", 2), ("az", 12)], indirect=["store"])
def test_an_object_replaced_while_it_is_read_is_listed_again_and_never_mixed(store, monkeypatch, last_day):
    monkeypatch.setattr(process, "CHUNK_BYTES", 400)
    store.put({"june.csv": as_csv(days(1, 10))})
    downloads = count()

    def meddle(request):
        if request.is_download and next(downloads) == (store.scheme != "gs"):  # Google sends it in one reply
            store.put({"june.csv": as_csv(days(1, last_day, 3))})

    store.gateway.meddle = meddle
    assert total(store.configure("sources.focus")) == 3 * last_day


def test_an_object_deleted_after_the_listing_is_no_failure(store):
    store.put({"a.csv": as_csv(days(1, 30)), "b.csv": as_csv(days(31, 35))})
    downloads = count()

    def meddle(request):
        if request.is_download and not next(downloads):
            store.server.files.delete_file(f"{store.name}/b.csv")

    store.gateway.meddle = meddle
    assert total(store.configure("sources.focus")) == 30


@one_cloud
def test_an_object_that_never_holds_still_fails_the_source(store):
    lengths = count(2)
    store.put({"june.csv": as_csv(days(1, 1))})
    store.gateway.meddle = lambda request: store.put({"june.csv": as_csv(days(1, next(lengths)))})
    assert "june.csv was replaced or deleted" in store.configure("sources.focus").ingest()["focus"]


@one_cloud
def test_an_emptied_folder_keeps_its_cost_and_says_so(store):
    store.put({"cost/june.csv": as_csv(days(1, 30))})
    site = store.configure("sources.focus", "cost")
    assert total(site) == 30
    store.server.files.delete_file(f"{store.name}/cost/june.csv")
    assert "no file matches" in str(ingest(site))
    assert sum(committed(site).values()) == 30


@one_cloud
def test_moving_a_folder_to_a_bucket_counts_nothing_twice(store, site):
    site.write("in/june.csv", as_csv(days(1, 30)))
    assert total(site.configure('start_date = 2026-06-01\n[sources.focus]\npath = "in"')) == 30
    store.put({"june.csv": as_csv(days(1, 30))})
    assert total(store.configure("sources.focus")) == 30


@one_cloud
def test_events_are_downloaded_once_and_one_at_a_time(store, monkeypatch, tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    store.put({f"{day}.jsonl": jsonl([event(day)] * day) for day in (1, 2, 3)})
    kept = []
    store.gateway.meddle = lambda request: kept.append(len(list(scratch.glob("*/object-*"))))
    site = store.configure("events")
    assert site.ingest() == site.ingest() == {}
    assert sum(stored_events(site).values()) == 6
    assert store.gateway.downloads() == ["1.jsonl", "2.jsonl", "3.jsonl"]
    assert max(kept) == 0


@one_cloud
def test_a_sheet_is_downloaded_only_when_it_changes(store):
    store.put({"bills.csv": "vendor,date,amount\nfigma,2026-06-05,45\n", "contract.pdf": "not data"})
    site = store.configure("sources.sheet")
    assert site.ingest() == site.ingest() == {}
    assert store.gateway.downloads() == ["bills.csv"]


@one_cloud
def test_too_many_objects_are_refused(store, monkeypatch):
    monkeypatch.setattr(listing, "MAX_FILES", 2)
    store.put(dict.fromkeys(["a.csv", "b.csv", "c.csv"], "x"))
    with pytest.raises(SourceError, match="more than 2 files"):
        ingest(store.configure("sources.focus"))
