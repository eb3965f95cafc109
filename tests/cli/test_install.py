"""The wheel, unpacked read-only away from the clone. `tools/check_install.sh` tries whole clean environments."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def listing(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*") if "__pycache__" not in file.parts}


@pytest.mark.slow
def test_the_wheel_runs_from_an_empty_folder_and_never_writes_to_itself(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    installed, work = tmp_path / "site-packages", tmp_path / "work"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(installed)
    before = listing(installed)
    work.mkdir()

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed), "PYTHONDONTWRITEBYTECODE": "1"}
        result = subprocess.run([sys.executable, *arguments], cwd=work, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    python("-m", "billing_assets", "init", "real")
    script = "import billing_assets.definitions as d; d.defs.resolve_asset_graph(); print(d.__file__)"
    assert python("-c", f"import os; os.chdir('real'); {script}").startswith(str(installed))
    printed = python("-m", "billing_assets", "demo")
    assert "SAMPLE DATA" in printed
    assert all(vendor in printed for vendor in ("gcp", "cloudflare", "railway", "anthropic", "resend", "github"))
    assert "incomplete" not in printed.lower()
    assert listing(installed) == before
