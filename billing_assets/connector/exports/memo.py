"""What a source of export files remembers between runs."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Any

from pydantic import BaseModel

from billing_assets.connector.delivery import Gap
from billing_assets.core.days import DAY, Window, midnight, runs_of

NEVER = datetime.min.replace(tzinfo=UTC)
Stretch = tuple[datetime, datetime]

# OCI delivers every six hours, so a shorter gap between two files is a quiet spell and not a lost file.
_QUIET = timedelta(hours=6)


class FileFacts(BaseModel):
    digest: str = ""
    written: datetime = NEVER
    """Its date when it first had this content."""
    reach: datetime = NEVER
    last_charge: int = 0
    is_by_day: bool = False
    manifest: str = ""
    """The stamp of the manifest that listed it."""
    charges_by: str | None = None
    """The settings under which its rows would be taken for other charges."""


class _Entity(BaseModel):
    """Changes from run to run, and equals only itself."""

    __eq__, __hash__ = object.__eq__, object.__hash__


class Run(BaseModel):
    id: str
    time: datetime
    days: Window


class Statement(_Entity):
    """One billing period of one export, as its latest delivery stated it."""

    id: str
    account: str | None = None
    period: str | None = None
    export: str = ""
    """What its manifest calls the export. Empty without one."""
    runs: list[Run] = []
    """The deliveries with a manifest that still speak for some of its days."""
    sub_accounts: list[str] = []
    vendors: list[str] = []
    files: list[str] = []
    written: datetime = NEVER
    versions: list[str] = []
    """The ids of its latest deliveries, newest first."""
    rolls: bool = False
    """Its file has moved on, leaving earlier days behind."""

    def scope(self, vendor: str) -> str:
        return f"{vendor}/{self.id}"

    @property
    def scopes(self) -> list[str]:
        return [self.scope(vendor) for vendor in self.vendors]


class Export(_Entity):
    """A stream of deliveries, and the time that they have covered. With no name, what was loaded in another way."""

    names: list[str] = []
    """Its latest files, or what its manifests call it, newest first."""
    is_expected: bool = False
    """It carries usage, so it should go on."""
    is_included: bool = False
    """Another export has all of its rows, as a payer's has a member's, so it need not go on."""
    is_amortized: bool = False
    """It gives only amortized cost, so it carries on from no export of billed cost."""
    accounts: list[str] = []
    sub_accounts: list[str] = []
    vendors: dict[str, date] = {}
    """Each with its first day."""
    covered: list[Stretch] = []
    written: datetime = NEVER
    unsure: dict[date, datetime] = {}
    """The days that may lack parts of a delivery, and until when. They are not final before then."""

    @property
    def is_migrated(self) -> bool:
        """Known only from an earlier release, which credited it with the days of all its account's exports."""
        return self.is_expected and not self.sub_accounts

    def cover(self, stretches: Iterable[Stretch]) -> None:
        joined: list[Stretch] = []
        for start, end in sorted([*self.covered, *stretches]):
            if joined and start - joined[-1][1] < _QUIET:
                joined[-1] = (joined[-1][0], max(joined[-1][1], end))
            elif start < end:
                joined.append((start, end))
        self.covered = joined

    def withdraw(self, start: datetime, end: datetime) -> None:
        pieces = [piece for a, b in self.covered for piece in ((a, min(b, start)), (max(a, end), b))]
        self.covered = [(a, b) for a, b in pieces if a < b]

    def withdraw_days(self, days: Iterable[date]) -> None:
        for run in runs_of(days):
            self.withdraw(midnight(run.start), midnight(run.end))

    def absorb(self, other: "Export") -> None:
        self.cover(other.covered)
        self.names += other.names
        self.sub_accounts += other.sub_accounts
        self.unsure = other.unsure | self.unsure
        self.vendors |= {name: min(day, self.vendors.get(name, day)) for name, day in other.vendors.items()}

    def overlaps(self, start: datetime, end: datetime) -> bool:
        return any(a < end and start < b for a, b in self.covered)

    def is_sure(self, day: date, now: datetime) -> bool:
        return self.unsure.get(day, NEVER) <= now

    def has_begun(self, day: date) -> bool:
        return self.overlaps(midnight(day), midnight(day + DAY))

    def has_passed(self, day: date) -> bool:
        began = self.covered[0][0] if self.covered else NEVER
        return any(a.date() <= day and a <= max(midnight(day), began) and day < b.date() for a, b in self.covered)


class Hold(BaseModel):
    id: str
    """Names its alert, and is what `accept` takes. It lasts for as long as the hold does."""
    starts: datetime
    """A delivery that may still be arriving is given some time."""


class Memo(BaseModel):
    statements: list[Statement] = []
    exports: list[Export] = []
    gaps: list[Gap] = []
    holds: dict[str, Hold] = {}
    """By what is held: a stored statement, or a manifest's export and period."""
    manifests: dict[str, Any] = {}
    """What each said, or the key of the one that superseded it. A key stands for a name and a stamp."""

    def open(self, statement_id: str) -> Statement:
        self.statements.append(Statement(id=statement_id))
        return self.statements[-1]

    def statement_of(self, export: str, period: str | None) -> Statement | None:
        return next((each for each in self.statements if (each.export, each.period) == (export, period)), None)
