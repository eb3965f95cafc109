"""Telling people that a slip in the settings has stopped the runs that nobody watches."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

from billing_assets.alerts.direct import Notes, send_directly
from billing_assets.alerts.outbox import Alert
from billing_assets.config.environment import read_environment
from billing_assets.config.settings import Settings, read_toml
from billing_assets.core.errors import SettingsError
from billing_assets.pipeline.run_log import describe
from billing_assets.project import Project

_KEY = "settings"
_EFFECT = "No cost is loaded and no other alert is sent until this is corrected."
# Time for whoever is editing to finish, and for a channel that failed to recover.
_PAUSE = timedelta(minutes=10)


@contextmanager
def alerting_on_bad_settings(
    file: Path, now: datetime, *, in_dagster: bool = False, pause: timedelta = _PAUSE
) -> Iterator[None]:
    """Around the loading of the settings. It tells once, until they have worked again."""
    notes = Notes(file, _KEY)
    try:
        yield
    except SettingsError as error:
        with suppress(SettingsError, OSError):
            touched = [file, *notes.files(), *file.parent.glob(".env")]
            if max(each.stat().st_mtime for each in touched) <= (now - pause).timestamp():
                environ = read_environment(file, in_dagster=in_dagster, is_strict=False)
                project = Project(_for_sending(file, now), environ, lambda: now)
                lines = (describe(error, project), _EFFECT)
                send_directly(project, Alert(_KEY, "The cost pipeline cannot use its settings", lines))
        raise
    notes.clear()


def _for_sending(file: Path, now: datetime) -> Settings:
    """With the default channels, as far as they can still be read. A webhook needs no settings."""
    least: dict[str, object] = {"start_date": now.date()}
    with suppress(SettingsError):
        document = read_toml(file)
        alerts, least["demo"] = document.get("alerts"), document.get("demo") is True
        for keys in (("slack", "email"), ("slack",), ("email",)) if isinstance(alerts, dict) else ():
            with suppress(SettingsError):
                return Settings.parse(least | {"alerts": {key: alerts[key] for key in keys if key in alerts}}, file)
    return Settings.parse(least, file)
