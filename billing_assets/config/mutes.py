"""`[[alerts.mutes]]`: planned events, whose incidents are recorded and not announced."""

from datetime import date
from typing import Self

from pydantic import Field, model_validator

from billing_assets.config.alert_match import AlertMatch
from billing_assets.config.section import Day, Section, Text


class Mute(Section):
    match: AlertMatch = AlertMatch()
    first_day: Day = Field(alias="from")
    last_day: Day = Field(alias="to")
    """Required, so that no mute is forgotten and hides a later incident."""
    reason: Text = "planned"

    @model_validator(mode="after")
    def _has_days(self) -> Self:
        if self.last_day < self.first_day:
            raise ValueError(f"`to`, {self.last_day}, is before `from`, {self.first_day}")
        return self

    def covers(self, day: date) -> bool:
        return self.first_day <= day <= self.last_day
