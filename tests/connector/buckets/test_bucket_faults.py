"""Buckets that refuse, vanish or fall silent."""

import base64
import hmac
from threading import Event
from urllib.parse import quote, urlencode

import pytest

from billing_assets.checks.doctor import examine
from billing_assets.connector.buckets import process
from billing_assets.connector.files.listing import find_files
from billing_assets.core.errors import SourceError
from billing_assets.pipeline.ingest.load import fetch_context
from tests.connector import providers
from tests.connector.buckets.gateway import DENIALS
from tests.connector.exports import as_csv, at, committed, days, total
from tools.buckets import ACCOUNT, KEY

pytestmark = pytest.mark.slow
on_s3 = pytest.mark.parametrize("store", ["s3"], indirect=True)
on_azure = pytest.mark.parametrize("store", ["az"], indirect=True)

TO_LIST = {"s3": "s3:ListBucket", "gs": "storage.objects.list", "az": "Storage Blob Data Reader"}
TO_READ = {"s3": "s3:GetObject", "gs": "storage.objects.get", "az": "SAS token with Read"}


def deny(store, when):
    store.gateway.meddle = lambda request: DENIALS[store.scheme] if when(request) else None


def diagnosis(site, source):
    return next(each for each in examine(site.project) if each.subject == source)


def test_a_denied_or_vanished_bucket_fails_the_source_says_what_is_missing_and_keeps_its_cost(store, site):
    store.put({"cost/june.csv": as_csv(days(1, 30))})
    assert total(store.configure("sources.focus", "cost")) == 30

    deny(store, lambda request: True)
    error = site.ingest()["focus"]
    assert f"cannot list {store.url}/cost: access is denied" in error
    assert TO_LIST[store.scheme] in error

    store.put({"cost/july.csv": as_csv(days(31, 35))})
    deny(store, lambda request: request.is_for_object)
    assert TO_READ[store.scheme] in site.ingest()["focus"]

    deny(store, lambda request: False)
    store.vanish()
    assert f"{store.url} does not exist" in site.ingest()["focus"]
    with fetch_context(site.project) as context:
        for within in ("cost/*.csv", "cost/june.csv", ""):
            with pytest.raises(SourceError, match="does not exist"):
                find_files(context, f"{store.url}/{within}")
    assert sum(committed(site).values()) == 30


@on_s3
def test_denied_manifests_fail_the_source_rather_than_leave_two_runs_to_guesswork(store):
    store.put(providers.aws([days(1, 9)], at(10)))
    deny(store, lambda request: "metadata" in (request.listed or ""))
    assert (
        "focus/metadata/BILLING_PERIOD=2026-06: access is denied"
        in (store.configure("sources.focus", "focus/data").ingest()["focus"])
    )


@on_s3
def test_a_token_that_expires_after_the_listing_is_named(store):
    store.put({"cost/june.csv": as_csv(days(1, 30))})
    store.gateway.meddle = lambda request: (400, {}, b"") if request.is_for_object else None
    assert "token has expired" in store.configure("sources.focus", "cost").ingest()["focus"]


@on_s3
def test_the_right_to_list_one_folder_is_enough(store):
    deny(store, lambda request: request.listed == "" or (request.is_for_object and "/" not in request.key))
    site = store.configure("sources.focus", "cost")
    assert "no file matches" in site.ingest()["focus"]
    store.put({"cost/june.csv": as_csv(days(1, 30))})
    assert total(site) == 30


def test_one_object_is_found_without_the_right_to_list(store):
    store.put({"bills.csv": "content"})
    deny(store, lambda request: request.listed is not None)
    with fetch_context(store.configure("sources.focus").project) as context:
        assert [file.path.read_text() for file in find_files(context, f"{store.url}/bills.csv")] == ["content"]


@on_s3
@pytest.mark.parametrize(("table", "source"), [("sources.focus", "focus"), ("sources.bigquery_jobs", "bigquery_jobs")])
def test_the_doctor_tries_both_listing_and_reading(store, table, source):
    store.put({"june.csv": as_csv(days(1, 30))})
    site = store.configure(table)
    found = diagnosis(site, source)
    assert found.status == "ok"
    assert source != "focus" or f"{store.url}/june.csv" in found.detail
    deny(store, lambda request: request.is_for_object)
    found = diagnosis(site, source)
    assert found.status == "FAILED"
    assert "s3:GetObject" in found.detail


def test_a_download_that_breaks_off_is_never_taken_for_whole(store):
    content = as_csv(days(1, 30))
    store.put({"june.csv": content})
    store.gateway.cuts = [content.index("\n", 1000) + 1]
    site = store.configure("sources.focus")
    errors = site.ingest()
    assert store.gateway.cuts == []
    assert sum(committed(site).values()) == (0 if errors else 30)


def test_a_silent_server_does_not_hold_the_run(store, monkeypatch):
    monkeypatch.setattr(process, "DEADLINE_SECONDS", 1)
    ended = Event()
    store.gateway.meddle = lambda request: ended.wait(60) and None
    errors = store.configure("sources.focus").ingest()
    ended.set()
    assert "no complete answer within 1 seconds" in errors["focus"]


@on_azure
def test_a_reply_that_crashes_the_client_fails_only_the_source(store):
    store.put({"june.csv": as_csv(days(1, 30))})
    store.gateway.meddle = lambda request: (200, {}, b"Sign in first") if request.is_download else None
    assert store.url in store.configure("sources.focus").ingest()["focus"]


def sas_token(container: str, rights: str) -> tuple[str, str]:
    """A container's token as Azure's portal makes it, and its signature."""
    version, expiry = "2020-12-06", "2099-01-01T00:00:00Z"
    signed = "\n".join([rights, "", expiry, f"/blob/{ACCOUNT}/{container}", "", "", "", version, "c", *[""] * 7])
    signature = base64.b64encode(hmac.digest(base64.b64decode(KEY), signed.encode(), "sha256")).decode()
    return urlencode({"sp": rights, "se": expiry, "sv": version, "sr": "c", "sig": signature}), signature


@on_azure
@pytest.mark.parametrize(("rights", "said"), [("rl", None), ("r", "with List"), ("l", "with Read")])
def test_a_sas_token_needs_read_and_list_and_is_never_shown_or_stored(store, site, rights, said):
    store.put({"cost/june.csv": as_csv(days(1, 30))})
    token, signature = sas_token(store.name, rights)
    endpoint = f"http://{store.gateway.address}/{ACCOUNT}"
    site.environ = {"AZURE_STORAGE_CONNECTION_STRING": f"BlobEndpoint={endpoint};SharedAccessSignature={token}"}
    errors = store.configure("sources.focus", "cost").ingest()
    assert said in errors["focus"] if said else errors == {}
    stored = [site.query(f"from ops.{table}") for table in ("pipeline_runs", "source_memos", "alert_outbox")]
    shown = str([errors, diagnosis(site, "focus"), stored])
    assert not any(secret in shown for secret in (signature, quote(signature, safe=""), quote(signature), "sig="))


@on_azure
def test_a_wrong_key_is_a_denial(store, site):
    wrong = base64.b64encode(b"another key").decode()
    site.environ = {name: value.replace(KEY, wrong) for name, value in site.environ.items()}
    error = store.configure("sources.focus").ingest()["focus"]
    assert "access is denied" in error
    assert wrong not in error
