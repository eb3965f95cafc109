"""The sample company: its settings, its files and a network that leads only to stand-ins."""

import tomllib
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from billing_assets.config.settings import STATE_FOLDER, Settings
from billing_assets.connector.api.cycles import cycle_of
from billing_assets.connector.source import Source
from billing_assets.core.atomic import write_whole
from billing_assets.core.days import DAY
from billing_assets.core.errors import SettingsError
from billing_assets.demo.company import CLOUDFLARE_ANCHOR, GRANT_USD, HISTORY_DAYS, Company

if TYPE_CHECKING:
    import httpx

SAMPLE_TOKEN = "sample-token-not-a-secret"
_TOKEN_VARIABLES = {
    "anthropic": ["ANTHROPIC_ADMIN_API_KEY"],
    "cloudflare": ["CLOUDFLARE_API_TOKEN"],
    "datadog": ["DD_API_KEY", "DD_APP_KEY"],
    "github": ["GITHUB_BILLING_TOKEN"],
    "openai": ["OPENAI_ADMIN_KEY"],
    "railway": ["RAILWAY_API_TOKEN"],
    "resend": ["RESEND_API_KEY"],
    "twilio": ["TWILIO_API_KEY", "TWILIO_API_SECRET"],
}
_FILE_WRITERS = ("aws", "azure", "bigquery_jobs", "events", "focus", "gcp", "revenue", "sheet")


class Sample(NamedTuple):
    settings: Settings
    environ: Mapping[str, str]
    make_transport: "Callable[[], httpx.BaseTransport]"
    write_files: Callable[[Source], None]


def make_sample(document: Mapping[str, Any], file: Path, clock: Callable[[], datetime]) -> Sample:
    """Keys in the user's file replace the sample's. The real environment is not passed, so no alert leaves."""
    if real := [key for key in ("sources", "events", "revenue") if key in document]:
        raise SettingsError(f"{file}: {real[0]}: real data cannot be mixed with the sample. Remove `demo = true`.")
    sample = tomllib.loads(files(__package__).joinpath("sample.toml").read_text("utf-8"), parse_float=Decimal)
    first_start = _first_start(file.parent / STATE_FOLDER, clock().date())
    start_date = document.get("start_date") or first_start
    sample["fixed_fees"].append(_earlier_plan_fees(first_run=first_start + (HISTORY_DAYS - 1) * DAY))
    sample["fixed_fees"].append(_yearly_bill(first_start))
    sample["credits"] = _grants(start_date if isinstance(start_date, date) else first_start)
    if isinstance(start_date, date):
        sample["invoices"] = _invoices(Company(start_date, clock()))
    settings = Settings.parse({**sample, **document, "start_date": start_date}, file)

    def write_files(source: Source) -> None:
        if source.type in _FILE_WRITERS:
            _stand_in(source.type).write_files(settings.state_folder / "sample", Company(settings.start_date, clock()))

    def answer(request: "httpx.Request") -> "httpx.Response":
        [vendor] = [each for each in map(_stand_in, _TOKEN_VARIABLES) if request.url.host == each.HOST]
        response: httpx.Response = vendor.answer(request, Company(settings.start_date, clock()))
        return response

    def make_transport() -> "httpx.BaseTransport":
        import httpx  # slow to load, and no report needs it

        return httpx.MockTransport(answer)

    environ = {name: SAMPLE_TOKEN for names in _TOKEN_VARIABLES.values() for name in names}
    return Sample(settings, environ, make_transport, write_files)


def _earlier_plan_fees(first_run: date) -> dict[str, Any]:
    """What a user types in for the periods that Cloudflare no longer shows."""
    last_day = cycle_of(first_run, CLOUDFLARE_ANCHOR).start - DAY
    return {"vendor": "cloudflare", "monthly_usd": 30, "from": date(2020, 1, 1), "to": last_day}


def _yearly_bill(first_start: date) -> dict[str, Any]:
    """Paid before the history begins, and due again some weeks after the first run."""
    return {"vendor": "vanta", "amount": 2400, "every": "year", "from": first_start - 250 * DAY}


def _grants(since: date) -> list[dict[str, Any]]:
    """One that the bills show, and one that they do not."""
    days = {"from": since, "expires": since + 364 * DAY}
    return [
        {"vendor": "gcp", "name": "start-up programme", "amount_usd": GRANT_USD, **days},
        {"vendor": "anthropic", "name": "accelerator", "amount_usd": 10_000, **days},
    ]


def _invoices(company: Company) -> list[dict[str, Any]]:
    """Those that were typed in for the close."""
    month = f"{company.closed_month.start:%Y-%m}"
    totals = {"figma": 45, "sentry": 26} if company.now >= company.closed_at else {}
    return [{"vendor": vendor, "month": month, "total_usd": total} for vendor, total in totals.items()]


def _stand_in(source_type: str) -> ModuleType:
    """Imported on use, since reports on the demo need none of them."""
    return import_module(f"{__package__}.{source_type}")


def _first_start(state_folder: Path, today: date) -> date:
    """Remembered, so that the sample's history grows from day to day instead of sliding."""
    remembered = state_folder / "sample-start-date"
    try:
        return date.fromisoformat(remembered.read_text())
    except (FileNotFoundError, ValueError):
        start = today - (HISTORY_DAYS - 1) * DAY
    state_folder.mkdir(parents=True, exist_ok=True)
    write_whole(remembered, str(start))
    return start
