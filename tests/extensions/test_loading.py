"""The user's Python file and the public API. Nothing here builds."""

import subprocess
import sys
from datetime import date

import pytest

from billing_assets import connector
from billing_assets.core.errors import SettingsError
from tests.extensions.acme import EXAMPLE, edit, install


def imported_by(script, folder):
    command = [sys.executable, "-c", f"import sys; {script}; print(*sys.modules)"]
    return set(subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout.split())


def test_every_public_name_is_there_and_documented():
    guide = (EXAMPLE.parents[1] / "docs" / "adding-a-source.md").read_text()
    for name in connector.__all__:
        assert getattr(connector, name)
        assert f"`{name}`" in guide


def test_the_public_api_costs_nothing_until_it_is_used(tmp_path):
    assert not {"pydantic", "httpx"} & imported_by("import billing_assets.connector", tmp_path)


def test_reading_with_the_example_imports_neither_dagster_nor_dbt(site):
    script = "import billing_assets.web.app; from billing_assets.project import load_project as load; "
    script += "assert type(load().sources[0]).__name__ == 'Acme'"
    assert not {"dagster", "dbt"} & imported_by(script, install(site).folder)


def test_the_file_is_left_alone_unless_a_source_comes_from_it(site):
    site.write("mine.py", "open(__file__ + '.ran', 'w')")
    site.configure('start_date = 2026-07-01\n[extensions]\npython = "mine.py"\n[sources.anthropic]')
    assert [source.name for source in site.project.sources] == ["anthropic"]
    assert not (site.folder / "mine.py.ran").exists()


def test_what_the_file_prints_stays_out_of_reports(site, capsys):
    edit(install(site), "my_billing.py", "SOURCES =", "print('hello')\nSOURCES =")
    assert site.project.sources[0].vendor == "acme"
    assert capsys.readouterr() == ("", "hello\n")


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("my_billing.py", "SOURCES =", "1 / 0\nSOURCES =", "ZeroDivisionError: division by zero (my_billing.py, line"),
        ("my_billing.py", "SOURCES =", "raise SystemExit(3)\nSOURCES =", "cannot be imported: SystemExit"),
        ("my_billing.py", "SOURCES =", "SOURCES = =", "SyntaxError"),
        ("my_billing.py", "[Acme]", "Acme", "SOURCES must be a list"),
        ("my_billing.py", "[Acme]", "[]", "`acme` is not a source type"),
        ("my_billing.py", "def probe", "def other", "Acme must define probe"),
        ("my_billing.py", "lag = timedelta(hours=12)", "lag = 12", "must set `lag`"),
        (
            "my_billing.py",
            "acme_charges_raw",
            "anthropic_cost_report_raw",
            "cost_report_raw`, which is taken",
        ),
        ("my_billing.py", "acme_charges_raw", "acme charges", "must set `raw_tables`"),
        ("billing.toml", "my_billing.py", "gone.py", "gone.py cannot be read"),
        ("billing.toml", "[sources.acme]", "[sources.acme]\nregion = 1", "unknown key `region`"),
    ],
)
def test_a_source_that_cannot_be_loaded_fails_alone_and_says_why(site, file, old, new, cause):
    edit(install(site), file, old, new)
    errors = site.ingest()
    assert list(errors) == ["acme"]
    assert cause in errors["acme"]
    assert [alert["title"] for alert in site.alerts()] == ["Loading acme failed"]
    assert site.query("select max(usage_date) as day from ops.load_ledger") == [{"day": date(2026, 7, 20)}]


def test_without_a_python_file_an_unknown_type_is_still_a_mistake_in_the_settings(site):
    with pytest.raises(SettingsError, match="Did you mean `gcp`"):
        _ = site.configure('start_date = 2026-07-01\n[extensions]\ndbt = "mine"\n[sources.gpc]').project
