"""Which credentials and endpoint each client is given. No client is made, except on loopback."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pyarrow import fs

from billing_assets.connector.buckets.address import split_url
from billing_assets.connector.buckets.clouds import CLOUDS
from billing_assets.core.errors import SourceError
from tests.connector.exports import as_csv, days, total

AWS_KEYS = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}
PRINCIPAL = {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "client", "AZURE_CLIENT_SECRET": "secret"}
CONNECTION = "AZURE_STORAGE_CONNECTION_STRING"
OF_ACME = "az://acme.blob.core.windows.net/exports"


@pytest.fixture
def given(monkeypatch):
    monkeypatch.setattr(fs, "S3FileSystem", dict)
    monkeypatch.setattr(fs, "AzureFileSystem", lambda account, **options: options | {"account": account})
    monkeypatch.setattr(fs, "resolve_s3_region", lambda bucket: f"home of {bucket}")

    def given(url, environ):
        address, _ = split_url(url)
        return CLOUDS[address.scheme].connect(address, environ, Path())()

    return given


@pytest.mark.parametrize(
    ("url", "environ", "expected"),
    [
        ("s3://b", AWS_KEYS | {"AWS_REGION": "us-west-2"}, {"access_key": "id", "region": "home of b"}),
        ("s3://b", AWS_KEYS | {"AWS_REGION": "us-gov-west-1"}, {"region": "us-gov-west-1"}),
        ("s3://b", AWS_KEYS | {"AWS_SESSION_TOKEN": "session"}, {"session_token": "session"}),
        ("s3://b", {"AWS_PROFILE": "billing"}, {"access_key": None, "anonymous": None}),
        (
            "s3://b",
            AWS_KEYS | {"AWS_ENDPOINT_URL_S3": "https://s3.example/", "AWS_REGION": "auto"},
            {"scheme": "https", "endpoint_override": "s3.example", "region": "auto"},
        ),
        (
            "az://c",
            {"AZURE_STORAGE_ACCOUNT": "acme", "AZURE_STORAGE_KEY": "k"},
            {"account": "acme", "account_key": "k"},
        ),
        (OF_ACME, {"AZURE_STORAGE_SAS_TOKEN": "sv=1&sig=x"}, {"account": "acme", "sas_token": "?sv=1&sig=x"}),
        (OF_ACME, {"AZURE_STORAGE_SAS_TOKEN": "?sig=x"}, {"sas_token": "?sig=x"}),
        (
            OF_ACME,
            PRINCIPAL | {"AZURE_STORAGE_ACCOUNT": "other", "AZURE_STORAGE_SAS_TOKEN": "sig=x"},
            {"account": "acme", "sas_token": None, "client_secret": "secret"},
        ),
        (
            "az://c",
            {CONNECTION: "DefaultEndpointsProtocol=https;AccountName=acme;AccountKey=k==;EndpointSuffix=example"},
            {"account_key": "k==", "blob_storage_authority": ".blob.example", "dfs_storage_authority": ".dfs.example"},
        ),
        (
            "az://c",
            {CONNECTION: "BlobEndpoint=https://acme.blob.example/;SharedAccessSignature=sv=1&sig=x"},
            {"account": "acme", "sas_token": "?sv=1&sig=x", "blob_storage_authority": ".blob.example"},
        ),
    ],
)
def test_each_clouds_usual_variables_are_used(given, url, environ, expected):
    options = given(url, environ)
    assert {name: options.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("url", "environ", "said"),
    [
        ("s3://b", {"AWS_ACCESS_KEY_ID": "id"}, "AWS_SECRET_ACCESS_KEY is not set"),
        ("s3://b", AWS_KEYS | {"AWS_ENDPOINT_URL": "http://s3.example"}, "must be https"),
        ("az://c", {}, "Set AZURE_STORAGE_ACCOUNT"),
        (OF_ACME, {"AZURE_CLIENT_SECRET": "secret"}, "AZURE_TENANT_ID is not set"),
    ],
)
def test_half_a_credential_or_an_open_line_is_refused(given, url, environ, said):
    with pytest.raises(SourceError, match=said):
        given(url, environ)


@pytest.mark.parametrize(
    "path",
    [
        "az://exports/cost?sv=2024&sig=SECRET",
        "DefaultEndpointsProtocol=https;AccountName=acme;AccountKey=SECRET;EndpointSuffix=core.windows.net",
        "https://acme.blob.core.windows.net/exports?sig=SECRET",
        "s3://key:SECRET@bucket/cost",
        "s3://key:SEC/RET@bucket/cost",
        "ftp://host/SECRET",
        "s3:/SECRET",
        "s3://",
    ],
)
def test_a_wrong_address_is_refused_without_being_repeated(site, path):
    error = site.configure(f'start_date = 2026-06-01\n[sources.focus]\npath = "{path}"').ingest()["focus"]
    assert "s3://BUCKET" in error
    assert "SEC" not in error


@pytest.mark.slow
@pytest.mark.parametrize("store", ["gs"], indirect=True)
def test_googles_key_file_is_found_beside_the_settings_and_signs_every_request(store, site):
    private = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key = {"type": "service_account", "client_email": "reader@example.test", "private_key": private.decode()}
    site.write("key.json", json.dumps(key | {"token_uri": f"http://{store.gateway.address}/token"}))
    site.environ["GOOGLE_APPLICATION_CREDENTIALS"] = "key.json"
    grant = 200, {}, json.dumps({"access_token": "granted", "expires_in": 3600}).encode()
    store.gateway.meddle = lambda request: grant if request.path == "/token" else None
    store.put({"june.csv": as_csv(days(1, 30))})
    assert total(store.configure("sources.focus")) == 30
    signed = [request.headers.get("authorization") for request in store.gateway.requests]
    assert (signed[0], set(signed[1:])) == (None, {"Bearer granted"})

    grant = 400, {}, b'{"error": "invalid_grant"}'
    assert "credentials cannot be used" in site.ingest()["focus"]


@pytest.mark.slow
@pytest.mark.parametrize("store", ["gs"], indirect=True)
def test_a_key_pasted_in_place_of_its_files_name_is_not_repeated(store, site):
    site.environ["GOOGLE_APPLICATION_CREDENTIALS"] = json.dumps({"private_key": "SECRET" * 300}, indent=2)
    error = store.configure("sources.focus").ingest()["focus"]
    assert "GOOGLE_APPLICATION_CREDENTIALS names no file" in error
    assert "SECRET" not in error


def test_finding_files_loads_no_clouds_library():
    script = "import sys, billing_assets.connector.files.listing; sys.exit('pyarrow' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
