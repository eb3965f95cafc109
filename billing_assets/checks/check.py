"""What a check is, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from billing_assets.alerts.outbox import Alert
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.interface import Warehouse


@dataclass(frozen=True)
class CheckResult:
    passed: bool
    summary: str
    failing_days: Sequence[date] = ()
    alerts: Sequence[Alert] = ()
    """The runner raises these. Return one again on every run that it holds: the outbox sends it once."""
    details: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Check:
    name: str
    table: str
    """The asset that it is shown on, as `dataset.table`."""
    description: str
    evaluate: Callable[[Project, Warehouse, Window], CheckResult]
    """Given the days built since they were last checked, or those chosen in the UI. Safe to repeat."""
    is_about_queries: bool = False
    """Such a check also runs after the hourly query build."""
