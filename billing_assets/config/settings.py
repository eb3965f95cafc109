"""The whole settings file. Each source validates its own table; see `connector.registry`."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PrivateAttr, StringConstraints, model_validator

from billing_assets.config.alerts import AlertSettings
from billing_assets.config.attribution import Budget, Rule, Taxonomy, UnitMetric, own_keys
from billing_assets.config.close import CloseSettings
from billing_assets.config.credits import Grant
from billing_assets.config.margin import MarginSettings
from billing_assets.config.retention import RetentionSettings
from billing_assets.config.savings import SavingsSettings
from billing_assets.config.section import Currency, Day, Section, Text, validate
from billing_assets.config.warehouse import WarehouseSettings
from billing_assets.core.cost_model import GROUPABLE
from billing_assets.core.errors import SettingsError
from billing_assets.core.money import stored

STATE_FOLDER = ".billing"
EARLIEST_START = date(2010, 1, 1)
MAX_RULES = 1000
_CRON_MAXIMA = (59, 23, 31, 12, 7)


def _valid_cron(line: str) -> str:
    fields = line.split()
    numbers = [[int(number) for number in re.findall(r"\d+", field)] for field in fields]
    is_shaped = len(fields) == len(_CRON_MAXIMA) and re.fullmatch(r"[\d*/, -]+", line)
    if not is_shaped or any(max(found, default=0) > most for found, most in zip(numbers, _CRON_MAXIMA, strict=True)):
        raise ValueError('write a cron line in UTC, such as "15 */12 * * *"')
    return line


Cron = Annotated[str, AfterValidator(_valid_cron)]


def _to_nine_places(rate: Decimal) -> Decimal:
    """Both engines keep nine, and the totals that they are checked against must use the very same rate."""
    return rate if stored(rate) == rate else stored(rate)


class CurrencyRate(Section):
    currency: Currency
    per_usd: Annotated[Decimal, Field(ge=Decimal("1e-9"), lt=10**15), AfterValidator(_to_nine_places)]
    since: Day = Field(alias="from", default=EARLIEST_START)


class Invoice(Section):
    """A total typed from a vendor's invoice, to reconcile against."""

    vendor: Annotated[Text, StringConstraints(to_lower=True)]
    month: Annotated[str, Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$")]
    total_usd: Decimal


class Schedules(Section):
    ingest: Cron | None = None
    queries: Cron = "45 * * * *"


class Extensions(Section):
    """The user's own code. Whether it exists and loads is not checked here: a broken extension must stop nothing."""

    dbt: Text | None = None
    python: Text | None = None

    def __bool__(self) -> bool:
        return bool(self.dbt or self.python)


class Settings(Section):
    start_date: Day
    demo: bool = False
    landing_zone: Text | None = None
    warehouse: WarehouseSettings = WarehouseSettings()
    schedules: Schedules = Schedules()
    retention: RetentionSettings = RetentionSettings()
    alerts: AlertSettings = AlertSettings()
    sources: dict[str, dict[str, Any]] = {}
    events: dict[str, Any] | None = None
    revenue: dict[str, Any] | None = None
    fixed_fees: tuple[dict[str, Any], ...] = ()
    credits: tuple[Grant, ...] = ()
    currency_rates: tuple[CurrencyRate, ...] = ()
    invoices: tuple[Invoice, ...] = ()
    taxonomy: Taxonomy = Taxonomy()
    rules: Annotated[tuple[Rule, ...], Field(max_length=MAX_RULES)] = ()
    unit_metrics: tuple[UnitMetric, ...] = ()
    budgets: tuple[Budget, ...] = ()
    margin: MarginSettings = MarginSettings()
    close: CloseSettings = CloseSettings()
    savings: SavingsSettings = SavingsSettings()
    extensions: Extensions = Extensions()

    _file: Path = PrivateAttr()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.start_date < EARLIEST_START:
            raise ValueError(f"start_date: use {EARLIEST_START} or a later day")
        names = {
            "rules": [rule.name for rule in self.rules],
            "unit_metrics": [metric.name for metric in self.unit_metrics],
            "budgets": [budget.name for budget in self.budgets],
            "credits": [f"{grant.name} of {grant.vendor}" for grant in self.credits],
            "currency_rates": [f"{rate.currency} from {rate.since}" for rate in self.currency_rates],
        }
        for key, given in names.items():
            for name, count in Counter(given).items():
                if count > 1:
                    raise ValueError(f"{key}: `{name}` appears {count} times; make each one different")
        for rule in self.rules:
            self.taxonomy.check(rule)
        for metric in self.unit_metrics:
            self.taxonomy.check_match(f"unit_metrics: `{metric.name}`", metric.cost)
        for budget in self.budgets:
            self.taxonomy.check_match(f"budgets: `{budget.name}`", budget.match)
        self.alerts.check(self.taxonomy)
        self.margin.check(self.taxonomy)
        return self

    @classmethod
    def parse(cls, document: Mapping[str, Any], file: Path) -> "Settings":
        taxonomy = document.get("taxonomy")
        settings = validate(cls, document, file, further_keys=own_keys(taxonomy if isinstance(taxonomy, dict) else {}))
        settings._file = file.absolute()
        return settings

    @property
    def file(self) -> Path:
        return self._file

    @property
    def own_dimensions(self) -> tuple[str, ...]:
        """The further keys of `[taxonomy]`, in its order. Each is safe as a column's name on both engines."""
        return own_keys(dict(self.taxonomy))

    @property
    def groupable(self) -> tuple[str, ...]:
        """Every dimension that reports group and filter by."""
        return (*GROUPABLE, *self.own_dimensions)

    @property
    def ingest_cron(self) -> str:
        """Each build on BigQuery is paid for, and two a day come to about $2 a month."""
        return self.schedules.ingest or ("15 * * * *" if self.warehouse.engine == "duckdb" else "15 */12 * * *")

    @property
    def state_folder(self) -> Path:
        return self.resolve(STATE_FOLDER)

    @property
    def duckdb_path(self) -> Path:
        return self.resolve(self.warehouse.path or Path(STATE_FOLDER, "billing.duckdb"))

    def resolve(self, path: str | Path) -> Path:
        return self.file.parent / Path(path).expanduser()

    def units_per_usd(self, currency: str, day: date) -> Decimal | None:
        if currency == "USD":
            return Decimal(1)
        rates = [rate for rate in self.currency_rates if rate.currency == currency and rate.since <= day]
        return max(rates, key=lambda rate: rate.since).per_usd if rates else None


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"), parse_float=Decimal)
    except FileNotFoundError:
        raise SettingsError(
            f"{file} does not exist. Run `billing init` to create settings, or name a file with --config."
        ) from None
    except UnicodeDecodeError:
        raise SettingsError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise SettingsError(f"{file} cannot be read as TOML: {error}") from None
