"""What every source is: its settings, and how to fetch a window of days."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import PrivateAttr

from billing_assets.config.section import Day, Section
from billing_assets.config.settings import Settings
from billing_assets.connector.delivery import Delivery, Slice, VendorFigure
from billing_assets.core.days import DAY, Window, midnight
from billing_assets.core.tracks import Track
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.schema import Table

if TYPE_CHECKING:
    import httpx

    from billing_assets.warehouse.bigquery.reader import BigQueryReader


@dataclass(frozen=True)
class FetchContext:
    settings: Settings
    now: datetime
    environ: Mapping[str, str]
    transport: "httpx.BaseTransport | None"
    """Replaces the network in the demo and in tests."""
    sleep: Callable[[float], None]
    scratch: Path
    """An empty folder that lasts until the delivery is committed."""
    warehouse: Callable[[], AbstractContextManager[Reader]]
    """Takes the warehouse's lock, for the rare source that must look at rows it stored."""
    is_ordinary: bool = False
    """False when a person asked for these days, and so expects no short cuts in reading them."""
    memo: Mapping[str, Any] = field(default_factory=dict)
    stored: Mapping[str, Sequence[Slice]] = field(default_factory=dict)
    """The committed slices of the window, by raw table name, without their stated totals."""
    history: Mapping[str, Sequence[Slice]] = field(default_factory=dict)
    """The same for the source's whole lifetime."""

    @property
    def today(self) -> date:
        return self.now.date()

    def bigquery(self, project: str, location: str | None = None) -> "BigQueryReader":
        """For reading the user's own tables. Queries run in `warehouse.project`, else in `project`."""
        from billing_assets.warehouse.bigquery.reader import BigQueryReader, make_client

        settings = self.settings.warehouse
        return BigQueryReader(make_client(settings, settings.project or project), settings, location)


class Source(Section):
    """Subclasses add their keys as fields. Their module is imported by every command, so keep it light."""

    type: ClassVar[str]
    raw_tables: ClassVar[tuple[Table, ...]]
    """A day is known once the first of these has a slice for it."""
    vendor: ClassVar[str | None] = None
    """None when the rows name their own vendor."""
    role: ClassVar[Literal["cost", "events", "queries", "revenue"]] = "cost"
    lag: ClassVar[timedelta]
    """How long after a day ends its usage has normally all arrived."""
    leaves_out: ClassVar[tuple[str, ...]] = ()
    """Kinds of charge that can be on the vendor's invoice and are never in its data. Named beside every total."""
    shows_past_fees: ClassVar[bool] = True
    """False when its second raw table holds fees, a scope for each plan, that begin only with the first run."""
    late_scopes: ClassVar[tuple[str, ...]] = ()
    """Scopes of usage that the vendor shows only from the first run's cycle on. Their start is no rise in cost."""
    is_typed_in: ClassVar[bool] = False
    """Its amounts come from the settings or a sheet of bills, so they cannot surprise anyone."""
    fee_tops_up: ClassVar[bool] = False
    """Its only fee tops usage up to a minimum, and so grows when usage falls."""
    is_estimated: ClassVar[bool] = False
    """Its vendor states no money, so all of its cost is our estimate."""
    states_estimates: ClassVar[bool] = False
    """Its rows can be someone else's estimates, which the totals that it states include."""

    since: Day | None = None
    until: Day | None = None
    """The last day of a retired source: its history still counts, and nothing later is expected."""

    _name: str = PrivateAttr()

    @property
    def name(self) -> str:
        return self._name

    @classmethod
    def track(cls) -> Track:
        return Track.QUERIES if cls.role == "queries" else Track.COSTS

    @property
    def shapes_cost(self) -> bool:
        """Its days are in `daily_source_status`, and so decide how far a cost can be trusted."""
        return self.role in ("cost", "events")

    @property
    def has_plan_fee(self) -> bool:
        """Its second raw table holds its plan for every day, paid or free. While that is empty, fees are unknown."""
        return False

    @property
    def keeps_bills(self) -> bool:
        """It delivers `Delivery.bills`, which its forecast goes by. Its vendors come and go with their bills."""
        return False

    @abstractmethod
    def fetch(self, window: Window, context: FetchContext) -> Delivery:
        """Deliver all that the vendor has for the window, or raise SourceError: a part reads as a refund."""

    @abstractmethod
    def probe(self, context: FetchContext) -> str:
        """Make one cheap call for `billing doctor` and say what it found, or raise SourceError."""

    def reread_from(self, today: date) -> date:
        """The first day that an ordinary run fetches again. By default every day is looked at."""
        return date.min

    def history_start(self, today: date) -> date:
        """The first day that the vendor still has. Ingestion never asks for an earlier one."""
        return date.min

    def daily_from(self, first_run: date) -> date:
        """The first day with a figure of its own. Earlier ones are even shares of a month, and have no anomalies."""
        return date.min

    def build_inputs(self) -> Mapping[str, Any]:
        """The settings that the staging model reads. Changing one rebuilds history."""
        return {}

    def vendor_figures(self, window: Window, context: FetchContext) -> list[VendorFigure]:
        """Totals to reconcile against. A SourceError here leaves them unknown and fails nothing."""
        return []

    def lifetime(self, start_date: date, today: date) -> Window:
        return Window.inclusive(max(start_date, self.since or start_date), min(today, self.until or today))

    def is_retired(self, today: date) -> bool:
        return self.until is not None and self.until < today

    def is_final(self, day: date, as_of: datetime) -> bool:
        return as_of >= midnight(day + DAY) + self.lag

    def ended_on(self, now: datetime) -> date | None:
        """A retired source's last day, once its lag is over. No later usage may come to show that day finished."""
        return self.until if self.until and self.is_final(self.until, now) else None

    def due_through(self, now: datetime) -> date:
        """The latest day that should have arrived by now. Never today, which no run may have asked for yet."""
        return min(now, now - self.lag).date() - DAY
