import re
import tomllib
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from billing_assets.cli.starter import DAGSTER_FILES, starter_text
from billing_assets.core.errors import SettingsError
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.project import load_project

START = "start_date = 2026-06-01\n"
RULE = '[[rules]]\nname = "r"\n'
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ("", "start_date: is missing"),
        ("start_date = 20260601", "start_date: write a day as 2026-09-01"),
        ("start_date = 2999-01-01", "start_date: 2999-01-01 is in the future"),
        ("start_date = 1970-01-01", "start_date: use 2010-01-01 or a later day"),
        ("start_date = ", "cannot be read as TOML"),
        (START + "[warehouse]\nengin = 'duckdb'", "warehouse: unknown key `engin`. Did you mean `engine`?"),
        (START + "[warehouse]\nengine = 'sqlite'", "warehouse.engine: Input should be 'duckdb' or 'bigquery'"),
        (START + "[warehouse]\nmaximum_bytes_billed = 0", "warehouse.maximum_bytes_billed"),
        (START + "[schedules]\ningest = '61 * * * *'", "schedules.ingest: write a cron line"),
        (START + "[sources.cloudfare]", "sources.cloudfare.type: `cloudfare` is not a source type. Did you mean"),
        (START + "[sources.cloudflare]", "sources.cloudflare.account_id: is missing"),
        (START + "[sources.anthropic]\n[sources.b]\ntype = 'anthropic'", "its cost would count twice"),
        (START + RULE, "rules[1]: the rule changes nothing"),
        (START + RULE + "match = { vendr = 'gcp' }\nset = { env = 'x' }", "rules[1].match: unknown key `vendr`"),
        (START + RULE + "split = { app = { web = 0 } }", 'rules[1].split.app: use "events", or weights above zero'),
        (START + (RULE + "set = { env = 'x' }\n") * 2, "rules: `r` appears 2 times"),
        (START + "[taxonomy]\nenv = ['prod']\n" + RULE + "set = { env = 'prd' }", "Did you mean `prod`?"),
        (START + "[[fixed_fees]]\nvendor = 'x'\nmonthly_usd = 1", "fixed_fees[1].from: is missing"),
    ],
)
def test_a_wrong_setting_names_the_file_the_key_and_the_fix(site, toml, said):
    with pytest.raises(SettingsError) as error:
        load_project(site.configure(toml).file)
    assert str(site.file) in str(error.value)
    assert said in str(error.value)


@pytest.mark.parametrize("key", ["api_key", "token_env"])
def test_a_secret_typed_into_the_settings_is_refused_without_being_repeated(site, key):
    with pytest.raises(SettingsError) as error:
        load_project(site.configure(f"{START}[sources.anthropic]\n{key} = 'sk-ant-admin-123456'").file)
    assert key in str(error.value)
    assert "123456" not in str(error.value)


def test_missing_settings_point_to_init_and_never_to_sample_data(site):
    with pytest.raises(SettingsError, match="billing init"):
        load_project(site.file)


def test_settings_saved_by_notepad_keep_their_exact_decimals(site):
    site.write("billing.toml", f"\ufeff{START}[[currency_rates]]\r\ncurrency = 'eur'\r\nper_usd = 0.1\r\n")
    assert load_project(site.file).settings.units_per_usd("EUR", date(2026, 6, 1)) == Decimal("0.1")


def test_a_rate_with_fifteen_decimals_is_accepted_at_the_warehouses_nine(site):
    site.configure(f"{START}[[currency_rates]]\ncurrency = 'EUR'\nper_usd = 0.853461238512345\n")
    assert load_project(site.file).settings.units_per_usd("EUR", date(2026, 6, 1)) == Decimal("0.853461239")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_an_env_file_in_utf_16_is_named_with_the_cause(site, encoding):
    site.configure(START).write(".env", "RESEND_API_KEY=secret\n".encode(encoding))
    with pytest.raises(SettingsError, match=r"\.env is not UTF-8 text.*UTF-16"):
        load_project(site.file)


def test_the_environment_wins_over_the_env_file(site, monkeypatch):
    site.configure(START).write(".env", "RESEND_API_KEY=from-$file\nRAILWAY_API_TOKEN=from-file\nUNSET=\n")
    monkeypatch.setenv("RAILWAY_API_TOKEN", "from-shell")
    environ = load_project(site.file).environ
    assert (environ["RESEND_API_KEY"], environ["RAILWAY_API_TOKEN"]) == ("from-$file", "from-shell")
    assert "UNSET" not in environ


def test_under_dagster_an_edit_of_the_env_file_wins_over_the_copy_that_dagster_made(site, monkeypatch):
    site.configure(START).write(".env", "RESEND_API_KEY=new\nSLACK_WEBHOOK_URL=\n")
    for name in ("RESEND_API_KEY", "SLACK_WEBHOOK_URL", "RAILWAY_API_TOKEN"):
        monkeypatch.setenv(name, "old")
    billing = ProjectResource(settings_file=str(site.file))
    assert billing.load().environ["RESEND_API_KEY"] == "old"  # Dagster copies only its own folder's
    monkeypatch.chdir(site.folder)
    environ = billing.load().environ
    assert (environ["RESEND_API_KEY"], environ["RAILWAY_API_TOKEN"]) == ("new", "old")
    assert "SLACK_WEBHOOK_URL" not in environ


def test_a_blank_line_of_the_example_erases_no_secret(site):
    site.configure(START).write(".env", "BILLING_ADMIN_TOKEN=pasted\n# The example\nBILLING_ADMIN_TOKEN=\n")
    assert load_project(site.file).environ["BILLING_ADMIN_TOKEN"] == "pasted"


def test_a_line_of_the_env_file_that_cannot_be_read_is_named_and_not_repeated(site):
    site.configure(START).write(".env", 'A=1\n\nSMTP_PASSWORD="hunter2\nBILLING_ADMIN_TOKEN="token"\n')
    with pytest.raises(SettingsError, match=r"\.env: line 3 is not NAME=value") as refusal:
        load_project(site.file)
    assert "hunter2" not in str(refusal.value)


def test_the_demo_cannot_reach_a_real_channel_or_mix_with_real_sources(site, monkeypatch):
    monkeypatch.setenv("SLACK_WEBHOOK_URL", "https://hooks.slack.com/services/real")
    assert "SLACK_WEBHOOK_URL" not in load_project(site.configure("demo = true").file).environ
    with pytest.raises(SettingsError, match="Remove `demo = true`"):
        load_project(site.configure("demo = true\n[sources.anthropic]").file)


def test_every_commented_example_in_the_starter_settings_is_valid(site):
    uncommented = re.sub(r"(?m)^# (?=\[|\w+ = )", "", starter_text("billing.toml", date(2026, 7, 20)))
    project = load_project(site.configure(uncommented).file)
    assert len(project.sources) == len(tomllib.loads(uncommented)["sources"]) + 3  # fixed fees, events and revenue
    assert project.settings.start_date == date(2026, 6, 1)


@pytest.mark.parametrize("name", DAGSTER_FILES)
def test_a_clone_and_a_new_installation_set_dagster_up_alike(name):
    assert (ROOT / name).read_text() == starter_text(name, date(2026, 7, 20))
