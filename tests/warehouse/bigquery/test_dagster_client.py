"""Without an `api_endpoint`, as in production, a Dagster step gets its client from dagster-gcp."""

import dagster as dg
import google.auth
import pytest
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import DefaultCredentialsError

from billing_assets.orchestration.resources import resource_for

pytestmark = pytest.mark.slow

SETTINGS = "start_date = 2026-07-01\n[warehouse]\nengine = 'bigquery'\nproject = 'acme-billing'\nlocation = 'EU'\n"


@pytest.fixture
def site(site, monkeypatch):
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", "http://127.0.0.1:9")
    return site.configure(SETTINGS)


def test_a_step_works_in_the_project_and_location_of_the_settings(site, monkeypatch):
    monkeypatch.setattr(google.auth, "default", lambda **options: (AnonymousCredentials(), "another-project"))
    with resource_for(lambda: site.project).step() as project:
        assert (project.bigquery_client.project, project.bigquery_client.location) == ("acme-billing", "EU")


def test_a_step_without_credentials_fails_with_the_fix(site, monkeypatch):
    def find_none(**options):
        raise DefaultCredentialsError

    monkeypatch.setattr(google.auth, "default", find_none)
    with (
        pytest.raises(dg.Failure, match="gcloud auth application-default login"),
        resource_for(lambda: site.project).step(),
    ):
        pass
