"""Where the settings file is, and the secrets in the `.env` beside it."""

import os
from io import StringIO
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from billing_assets.core.errors import SettingsError

CONFIG_VARIABLE = "BILLING_CONFIG"


def config_file(given: Path | None = None) -> Path:
    return (given or Path(os.environ.get(CONFIG_VARIABLE) or "billing.toml")).absolute()


def read_environment(settings_file: Path, *, in_dagster: bool = False, is_strict: bool = True) -> dict[str, str]:
    """Dagster copies its folder's `.env` over its environment when it starts. That copy must not hide later edits."""
    file = settings_file.with_name(".env")
    secrets = read_secrets(file, is_strict=is_strict)
    was_copied = in_dagster and file.parent.resolve() == Path.cwd()
    merged = os.environ | secrets if was_copied else secrets | os.environ
    return {name: value for name, value in merged.items() if value}


def read_secrets(file: Path, *, is_strict: bool = True) -> dict[str, str]:
    """A name that the example leaves blank does not erase the value that another line gives it."""
    secrets: dict[str, str] = {}
    for line in parse_stream(StringIO(_read_text(file))):
        if line.error and is_strict:
            raise SettingsError(f"{file}: line {_number(line)} is not NAME=value. Check its quotes and spaces.")
        if line.key:
            secrets[line.key] = line.value or secrets.get(line.key, "")
    return secrets


def _number(line: Binding) -> int:
    """The parser counts a line from the blank ones before it."""
    text = line.original.string
    return line.original.line + text[: len(text) - len(text.lstrip())].count("\n")


def _read_text(file: Path) -> str:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, IsADirectoryError):  # a folder named .env is a virtual environment
        return ""
    except UnicodeDecodeError:
        text = None
    except OSError as error:
        raise SettingsError(f"{file} cannot be read: {error.strerror}") from None
    # UTF-16 without a byte-order mark decodes, with a zero beside each letter.
    if text is None or "\0" in text:
        raise SettingsError(f"{file} is not UTF-8 text; Windows PowerShell writes UTF-16. Save it as UTF-8.")
    return text
