"""Where a budget stands, and what to say about it."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

from billing_assets.alerts.outbox import Alert
from billing_assets.analysis.forecast.month import Forecast
from billing_assets.core.money import HALF_A_CENT, ZERO, dollars

_FEWEST_DAYS_TO_WARN = 3


@dataclass(frozen=True)
class Standing:
    name: str
    monthly_usd: Decimal
    as_of: date
    forecast: Forecast

    @property
    def status(self) -> Literal["ok", "incomplete", "forecast_over", "over", "unknown"]:
        too_much = self.monthly_usd + HALF_A_CENT  # Any less would read as $1,500.00 passing $1,500.00.
        if (self.forecast.month_to_date or ZERO) >= too_much:
            return "over"
        if not self.forecast.outlook:
            return "unknown"
        if self.forecast.outlook.likely >= too_much:
            return "forecast_over"
        return "incomplete" if self.forecast.missing else "ok"

    @property
    def title(self) -> str:
        state = {"over": "has passed", "forecast_over": "is on course to pass", "ok": "is within"}
        state["incomplete"] = "lacks some of the cost to set against"
        budget = f"its {dollars(self.monthly_usd)} budget for {self.as_of:%Y-%m}"
        return f"{self.name} {state.get(self.status, 'has no data to set against')} {budget}"

    def alert(self) -> Alert | None:
        """The alert that is due, if any. Its key holds the limit, so a budget raised in mid-month can alert again."""
        forecast, outlook = self.forecast, self.forecast.outlook
        if self.status != "over" and (self.status != "forecast_over" or forecast.history_days < _FEWEST_DAYS_TO_WARN):
            return None
        estimated = f", of which {dollars(forecast.estimated)} is estimated" if forecast.estimated else ""
        lines = [f"Spent through {self.as_of}: {dollars(forecast.month_to_date)}{estimated}."]
        if outlook:
            lines.append(f"Forecast: {dollars(outlook.likely)} ({dollars(outlook.low)} to {dollars(outlook.high)}).")
        if forecast.missing:
            lines.append(f"Incomplete: {len(forecast.missing)} of the month's days lack data from a source.")
        key = f"budget:{self.name}:{self.as_of:%Y-%m}:{self.monthly_usd.normalize():f}:{self.status}"
        return Alert(key, self.title, tuple(lines), "/")
