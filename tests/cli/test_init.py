import os
import pty
import re
import subprocess
import sys
import tomllib
from datetime import date

import pytest

from billing_assets.cli.starter import FILES, starter_text
from billing_assets.cli.starter.vendors import all_vendors, choose
from billing_assets.connector.registry import type_names
from billing_assets.core.errors import SettingsError
from billing_assets.project import load_project

TODAY = date(2026, 7, 20)


def sources_in(folder):
    return list(tomllib.loads((folder / "billing.toml").read_text()).get("sources", {}))


def test_init_writes_the_starter_files_and_overwrites_nothing(site):
    site.write(".gitignore", "mine\n")
    assert site.cli("init").returncode == 0
    assert all((site.folder / name).exists() for name in FILES)
    again = site.cli("init", "--vendor", "openai")
    assert "[sources.openai]" in again.stdout
    assert (sources_in(site.folder), (site.folder / ".gitignore").read_text()) == ([], "mine\n")


def test_git_ignores_the_secrets_the_warehouse_and_its_backups(site):
    assert site.cli("init").returncode == 0
    subprocess.run(["git", "init", "--quiet"], cwd=site.folder, check=True)
    private = [".env", ".billing/billing.duckdb", "backups/latest.duckdb", "backups/latest.duckdb.unfinished"]
    ignored = subprocess.check_output(["git", "check-ignore", "billing.toml", *private], cwd=site.folder, text=True)
    assert ignored.split() == private


def test_at_a_terminal_it_asks_until_it_understands_and_writes_only_those_vendors(tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"opnai\nOpenAI, 2\n")
    command = [sys.executable, "-m", "billing_assets", "init"]
    subprocess.run(command, cwd=tmp_path, stdin=terminal, stdout=terminal, check=True, timeout=120)
    os.close(terminal)
    said = os.read(keyboard, 100_000).decode()
    os.close(keyboard)
    assert "Did you mean `openai`?" in said
    assert sources_in(tmp_path) == ["aws", "openai"]
    variables = (tmp_path / ".env.example").read_text()
    assert "OPENAI_ADMIN_KEY=" in variables
    assert "RESEND" not in variables


def test_no_example_is_taken_for_the_users_own_value_and_all_that_are_missing_are_named(site):
    site.configure(starter_text("billing.toml", TODAY, choose("resend twilio")))
    with pytest.raises(SettingsError, match=r"(?s)resend.monthly_fee_usd: is missing.*twilio.account_sid: is missing"):
        load_project(site.file)


def test_every_source_is_offered_with_the_variables_that_it_reads(site):
    assert {vendor.name for vendor in all_vendors()} == set(type_names()) - {"events", "fixed_fees", "revenue"}
    filled_in = re.sub(r"(?m)^# (?=\[|\w+ = )", "", starter_text("billing.toml", TODAY, all_vendors()))
    sources = {source.name: source for source in load_project(site.configure(filled_in).file).sources}
    for vendor in all_vendors():
        source = sources[vendor.name]
        read = {getattr(source, key) for key in type(source).model_fields if key.endswith("_env")}
        assert read == set(vendor.secrets)
