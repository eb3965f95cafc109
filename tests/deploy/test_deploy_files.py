import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
TOKEN = "sk-ant-admin-not-a-real-key"

WAREHOUSE = 'start_date = 2026-06-01\n[warehouse]\nengine = "bigquery"\nproject = "acme-costs"\n'
SOURCES = '[sources.anthropic]\n[sources.gcp]\ntable = "acme-prod.export.gcp_billing_export_v1_X"\n'
JOBS = '[sources.our_jobs]\ntype = "bigquery_jobs"\nprojects = ["acme-prod"]\nregions = ["us"]\n'


class Cloud:
    def __init__(self, folder: Path):
        self.folder = folder
        self.state = folder / "cloud"
        self.state.mkdir()
        for tool in ("gcloud", "bq", "docker"):
            fake = Path(__file__).with_name("fake_cloud.py")
            (folder / tool).write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{fake}" {tool} "$@"\n')
            (folder / tool).chmod(0o755)
        (folder / ".env").write_text(f"ANTHROPIC_ADMIN_API_KEY={TOKEN}\n")

    def deploy(self, toml: str, **environ: str) -> tuple[subprocess.CompletedProcess, list[str]]:
        log = self.state / "calls.jsonl"
        log.write_text("")
        (self.folder / "billing.toml").write_text(toml)
        fakes = {"PATH": f"{self.folder}:{os.environ['PATH']}", "FAKE_CLOUD": str(self.state), "PYTHON": sys.executable}
        command = [DEPLOY / "cloud-run.sh", self.folder / "billing.toml", "us-central1"]
        done = subprocess.run(command, env=os.environ | fakes | environ, capture_output=True, text=True, check=False)
        return done, [" ".join(json.loads(line)) for line in log.read_text().splitlines()]


def having(calls, *parts):
    return [call for call in calls if all(part in call for part in parts)]


def test_deploying_again_changes_only_what_the_settings_changed(tmp_path):
    cloud = Cloud(tmp_path)
    first, calls = cloud.deploy(WAREHOUSE + SOURCES + JOBS)
    assert first.returncode == 0, first.stderr
    assert having(calls, "run jobs deploy billing-assets-queries", "--args run,--source,our_jobs")
    assert having(calls, "scheduler jobs create http billing-assets ", "15 */12 * * *")
    assert having(calls, "bq add-iam-policy-binding", "dataViewer acme-prod:export.gcp_billing_export_v1_X")
    assert len(having(calls, "roles/bigquery.dataEditor` on schema")) == 6
    project_wide = {(call.split()[3], call.split()[7]) for call in having(calls, "gcloud projects add-iam", "-run@")}
    assert project_wide == {
        ("acme-costs", "roles/bigquery.jobUser"),
        ("acme-prod", "roles/bigquery.jobUser"),
        ("acme-prod", "roles/bigquery.resourceViewer"),
        ("acme-prod", "roles/bigquery.metadataViewer"),
    }
    assert TOKEN in (cloud.state / "secrets billing-assets-tokens").read_text()
    assert TOKEN not in " ".join([*calls, first.stdout, first.stderr])

    token = (cloud.state / "secrets billing-assets-dashboard").read_text().strip()
    assert len(token) == 64
    assert token not in " ".join([*calls, first.stdout, first.stderr])
    assert having(calls, "run deploy billing-assets-dashboard", "--no-allow-unauthenticated", "billing-assets-web@")
    granted = " ".join(having(calls, "billing-assets-web@"))
    assert "billing-assets-tokens" not in granted
    assert "dataEditor` on schema `acme-costs`.`ops` to 'serviceAccount:billing-assets-web" not in granted
    assert "dataViewer` on schema `acme-costs`.`ops` to 'serviceAccount:billing-assets-web" in granted

    second, calls = cloud.deploy(WAREHOUSE + SOURCES + JOBS)
    assert second.returncode == 0, second.stderr
    assert having(calls, "gcloud", " create ") + having(calls, "versions add") == []

    (tmp_path / ".env").unlink()
    _, calls = cloud.deploy(WAREHOUSE + SOURCES)
    assert [call.split()[4] for call in having(calls, "versions add")] == ["billing-assets-settings"]
    assert having(calls, "run jobs deploy", "billing-assets-tokens:latest")
    assert not (cloud.state / "scheduler billing-assets-queries").exists()


def test_the_image_carries_the_users_extensions_and_no_token(tmp_path):
    shutil.copytree(ROOT / "examples/acme", tmp_path, dirs_exist_ok=True)
    cloud = Cloud(tmp_path)
    (tmp_path / ".env").write_text(f"ACME_API_TOKEN={TOKEN}\n")
    done, calls = cloud.deploy(WAREHOUSE + '[extensions]\ndbt = "my_dbt"\npython = "my_billing.py"\n[sources.acme]')
    assert done.returncode == 0, done.stderr
    carried = cloud.state / "layer/files"
    assert {file.name for file in carried.iterdir()} == {"my_billing.py", "my_assets.py", "my_dbt"}
    assert (carried / "my_dbt/models/stg_acme.sql").exists()
    assert [call.split()[1] for call in calls if call.startswith("docker ")] == ["build", "build", "push"]
    assert having(calls, "billing_custom", "roles/bigquery.dataEditor")


def test_bucket_sources_get_their_roles_their_keys_and_a_bounded_disk(tmp_path):
    cloud = Cloud(tmp_path)
    keys = "AWS_ACCESS_KEY_ID=id\nAWS_SECRET_ACCESS_KEY=secret\nAZURE_STORAGE_SAS_TOKEN=sig=x\n"
    (tmp_path / ".env").write_text(f"{keys}export GOOGLE_APPLICATION_CREDENTIALS=~/key.json\n")
    done, calls = cloud.deploy(f"""{WAREHOUSE}
        [sources]
        one = {{ type = "focus", path = "s3://acme-aws/exports/" }}
        two = {{ type = "focus", path = "az://acme.blob.core.windows.net/exports/" }}
        bigquery_jobs = {{ path = "gs://acme-jobs/jobs/*.json", layout_path = "gs://acme-layouts" }}
        [events]
        path = "gs://acme-jobs/events/"
    """)
    assert done.returncode == 0, done.stderr
    granted = [call.split()[4] for call in having(calls, "storage buckets", "-run@", "roles/storage.objectViewer")]
    assert granted == ["gs://acme-jobs", "gs://acme-layouts"]
    assert (cloud.state / "secrets billing-assets-tokens").read_text() == f"{keys}#\n"
    assert having(calls, "run jobs deploy", "--memory 4Gi", "type=in-memory,size-limit=1642Mi", "TMPDIR=/mnt/scratch")


def test_a_local_sheet_travels_in_the_image(tmp_path):
    (tmp_path / "bills").mkdir()
    for name in ("2026 bills.xlsx", "~$2026 bills.xlsx", "contract.pdf"):
        (tmp_path / "bills" / name).write_text("content")
    cloud = Cloud(tmp_path)
    done, _ = cloud.deploy(WAREHOUSE + '[sources.sheet]\npath = "bills"')
    assert done.returncode == 0, done.stderr
    assert [file.name for file in (cloud.state / "layer/files").rglob("*")] == ["bills", "2026 bills.xlsx"]


def test_every_token_that_the_settings_need_must_be_in_the_file_that_is_deployed(tmp_path):
    cloud = Cloud(tmp_path)
    toml = f"""{WAREHOUSE}
        [sources]
        anthropic = {{}}
        openai = {{ token_env = "OUR_OPENAI_KEY" }}
        datadog = {{}}
        twilio = {{ account_sid = "AC{"0" * 32}" }}
        retired = {{ type = "openai", until = 2026-06-30 }}
        one = {{ type = "focus", path = "s3://acme-aws/exports/" }}
        two = {{ type = "focus", path = "az://exports/" }}
        [[alerts.routes]]
        match = {{ vendor = "gcp" }}
        slack_webhook_env = "GROWTH_WEBHOOK"
    """
    done, calls = cloud.deploy(toml, DD_API_KEY="only in the shell", SLACK_WEBHOOK_URL="likewise")
    assert (done.returncode, calls) == (2, [])
    assert sorted(line.split(" needs ")[1].split()[0].rstrip(",") for line in done.stderr.splitlines()) == [
        *("AWS_ACCESS_KEY_ID", "AZURE_STORAGE_ACCOUNT", "AZURE_TENANT_ID", "DD_API_KEY", "DD_APP_KEY"),
        *("GROWTH_WEBHOOK", "OUR_OPENAI_KEY", "SLACK_WEBHOOK_URL", "TWILIO_API_KEY", "TWILIO_API_SECRET"),
    ]

    (tmp_path / ".env").unlink()
    done, calls = cloud.deploy(toml)
    assert (done.returncode, having(calls, " create ")) == (2, [])
    assert "none are stored yet" in done.stderr


@pytest.mark.parametrize(
    ("setting", "size"), [("", "--cpu 1 --memory 4Gi"), ('memory_limit = "4.5 GB"', "--cpu 4 --memory 10Gi")]
)
def test_a_job_has_memory_for_duckdb_its_files_and_the_run_itself(tmp_path, setting, size):
    _, calls = Cloud(tmp_path).deploy(WAREHOUSE + setting)
    assert having(calls, "run jobs deploy", size)


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("start_date = 2026-06-01", 'engine = "bigquery"'),
        (WAREHOUSE + '[sources.focus]\npath = "exports/*.csv"', "focus reads local files"),
        (WAREHOUSE + '[sources.sheet]\npath = "gone.xlsx"', "sources.sheet.path must name a bucket, or"),
        ('landing_zone = "replies"\n' + WAREHOUSE, "gs://"),
        (WAREHOUSE + 'memory_limit = "16GiB"', "15GiB or less"),
        (WAREHOUSE + '[extensions]\ndbt = "../elsewhere"', "extensions.dbt must be a relative path inside"),
        (WAREHOUSE + '[extensions]\npython = "gone.py"', "gone.py cannot be read"),
    ],
)
def test_settings_that_need_a_disk_are_refused_before_anything_is_made(tmp_path, toml, cause):
    done, calls = Cloud(tmp_path).deploy(toml)
    assert (done.returncode, calls) == (2, [])
    assert cause in done.stderr


def test_the_script_passes_shellcheck():
    subprocess.run([Path(sys.executable).with_name("shellcheck"), DEPLOY / "cloud-run.sh"], check=True)


def test_compose_publishes_nothing_beyond_loopback():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values()
    ports = [port for service in services for port in service.get("ports", ())]
    assert ports
    assert all(port.startswith("127.0.0.1:") for port in ports)


def test_dagster_on_postgres_keeps_every_setting_of_dagster_on_a_laptop():
    laptop, server = (yaml.safe_load((folder / "dagster.yaml").read_text()) for folder in (ROOT, DEPLOY))
    assert {key: server.get(key) for key in laptop} == laptop
