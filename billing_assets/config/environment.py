"""Where the settings file is, and the secrets in the `.env` beside it."""

import os
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from billing_assets.core.errors import SettingsError

CONFIG_VARIABLE = "BILLING_CONFIG"


def config_file(given: Path | None = None) -> Path:
    return (given or Path(os.environ.get(CONFIG_VARIABLE) or "billing.toml")).absolute()


def read_environment(settings_file: Path) -> dict[str, str]:
    secrets = _read_secrets(settings_file.with_name(".env"))
    return {name: value for name, value in (secrets | os.environ).items() if value}


def _read_secrets(file: Path) -> dict[str, str | None]:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, IsADirectoryError):  # a folder named .env is a virtual environment
        return {}
    except UnicodeDecodeError:
        text = None
    except OSError as error:
        raise SettingsError(f"{file} cannot be read: {error.strerror}") from None
    # UTF-16 without a byte-order mark decodes, with a zero beside each letter.
    if text is None or "\0" in text:
        raise SettingsError(f"{file} is not UTF-8 text; Windows PowerShell writes UTF-16. Save it as UTF-8.")
    return dotenv_values(stream=StringIO(text), interpolate=False)
