"""Where the dbt project is, and what it holds."""

import hashlib
from importlib.metadata import version
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
# The wheel carries the project inside the package; a clone has it beside it.
DBT_FOLDER = _PACKAGE / "_dbt" if (_PACKAGE / "_dbt").is_dir() else _PACKAGE.parent / "dbt"
# What dbt reads. What it writes, such as target/ and logs/, lies beside these.
_FOLDERS = ("macros", "models", "seeds", "tests")
_SUFFIXES = (".sql", ".yml", ".csv", ".md")


def digest(*parts: str) -> str:
    return hashlib.sha256("\x00".join(parts).encode()).hexdigest()[:16]


def code_fingerprint() -> str:
    """Changes with the release and with any edit to the dbt project."""
    found = (file for folder in _FOLDERS for file in (DBT_FOLDER / folder).rglob("[!.]*"))
    files = [DBT_FOLDER / "dbt_project.yml", *sorted(file for file in found if file.suffix in _SUFFIXES)]
    contents = (f"{file.relative_to(DBT_FOLDER)} {file.read_text(encoding='utf-8')}" for file in files)
    return digest(version("billing-assets"), *contents)
