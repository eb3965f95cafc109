"""What a person can type into a run's config, and refusing what makes no sense."""

from datetime import date
from typing import Any

import dagster as dg
from pydantic import Field

from billing_assets.core.days import Window
from billing_assets.orchestration.failures import refusal


class Days(dg.Config):
    """Overrides the run's partitions. Dagster stores two events per asset and partition, which `billing run` skips."""

    first_day: str | None = Field(default=None, description="As YYYY-MM-DD. Overrides the run's partitions.")
    last_day: str | None = Field(default=None, description="As YYYY-MM-DD. This day is included.")

    def window(self, context: dg.OpExecutionContext, history: Window) -> Window | None:
        """The days of the config, or else those of the run's partitions."""
        if self.first_day is None and self.last_day is None:
            is_partitioned = context.has_partition_key or context.has_partition_key_range
            return Window.inclusive(*map(date.fromisoformat, context.partition_key_range)) if is_partitioned else None
        first, last = _day("first_day", self.first_day), _day("last_day", self.last_day)
        if first > last:
            raise refusal(f"first_day ({first}) is after last_day ({last}).")
        if first > history.last or last < history.start:
            raise refusal(f"{first} to {last} has no day between start_date and today ({history}).")
        return Window.inclusive(max(first, history.start), min(last, history.last))


def _day(name: str, text: str | None) -> date:
    if text is None:
        raise refusal(f"{name} is missing. Give both first_day and last_day, or neither.")
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise refusal(f"{name} is `{text}`, which is not a day. Write it as YYYY-MM-DD.") from None


def days_config(window: Window) -> dict[str, Any]:
    return {"first_day": str(window.start), "last_day": str(window.last)}
