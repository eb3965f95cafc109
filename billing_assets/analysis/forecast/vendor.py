"""A vendor's forecast. Its grants are shared by all its feeds, and by every budget that takes in a part of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal

from billing_assets.analysis.credits.ledger import Balance, Balances, Ledger
from billing_assets.analysis.credits.runway import Shares, run_forward
from billing_assets.analysis.credits.spreading import TRAILING_DAYS
from billing_assets.analysis.forecast.charges import Charges
from billing_assets.analysis.forecast.credit_use import Grants, Stop
from billing_assets.analysis.forecast.feed import FeedForecast
from billing_assets.analysis.forecast.fees import ToCome
from billing_assets.analysis.forecast.month import Forecast, add_up
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO


class VendorForecast:
    def __init__(self, feeds: Sequence[Charges], ledger: Ledger | None, as_of: date, before: date = date.max) -> None:
        """With `before`, usage is expected to go back to what it was before that day."""
        self.as_of, self._before = as_of, before
        self._made: dict[tuple[Counting, Window], Forecast] = {}
        self.balances = balances = ledger.balances(as_of) if ledger else Balances()
        self.is_loaded = bool(ledger and ledger.delivered and ledger.delivered[0] <= as_of)
        self.has_source = not ledger or ledger.first_day < date.max
        self._has_balance = bool(ledger and ledger.has_balance_in(Window.month_of(as_of)))
        self._new_grants: Sequence[Balance] = ()
        self.feeds = self._forecasts_of(feeds)
        uses = [feed.credit_use for feed in self.feeds]
        self.is_on_credit = any(use.demand for use in uses)
        stops = [use.stop for use in uses if use.stop and use.stop.has_lasted and not self.is_on_credit]
        self.stop: Stop | None = max(stops, key=lambda stop: stop.last_day, default=None)
        self.has_unknown_grant = balances.last_credit_on != balances.last_drawn_on and any(
            use.last_day and use.last_day > balances.last_drawn_on for use in uses
        )
        self.is_assumed = bool(ledger and ledger.is_assumed)
        """Its grants are taken to pay for all usage. Since its bills will not show that, nor does its forecast."""
        if ledger and not self.is_on_credit and not self.is_assumed:
            # A grant counts on its word until its first days have come without credit.
            known = max((day for day in ledger.delivered if day <= as_of), default=as_of)
            since = known - TRAILING_DAYS * DAY
            self._new_grants = [each for each in balances.grants if each.grant.since > since and not each.used_up_on]
            self.feeds = self._forecasts_of(feeds) if self._new_grants else self.feeds
        self.is_drawing = self.is_on_credit or self.is_assumed
        self.paying = balances.grants if self.is_drawing else self._new_grants
        """The grants that the runway draws on."""
        daily = sum(((feed.all_usage if self.is_assumed else feed.credited).daily for feed in self.feeds), ZERO)
        self.daily_credit = daily if self.is_drawing else ZERO
        self.has_history = any(feed.has_history for feed in self.feeds)
        goes_on = self.has_unknown_grant and self.is_on_credit
        self.runway = run_forward(self.paying, as_of, self._demand, float(daily), has_unknown_grant=goes_on)

    def forecast(self, measure: Counting, month: Window | None = None) -> Forecast:
        key = measure, month or Window.month_of(self.as_of)
        if key not in self._made:
            self._made[key] = self._sum(self.feeds, *key)
        return self._made[key]

    def forecast_part(self, feeds: Sequence[Charges]) -> dict[Counting, Forecast]:
        """This month, for some of the vendor's charges."""
        parts = self._forecasts_of(feeds)
        return {measure: self._sum(parts, measure, Window.month_of(self.as_of)) for measure in Counting}

    def bill_without_credits(self, month: Window) -> Decimal | None:
        """What an ordinary month would be billed: a yearly renewal that happens to fall in it is left out."""
        parts = [feed.forecast(Counting.BILLED, month, (0, 0, 0), with_renewals=False) for feed in self.feeds]
        outlook = add_up(parts).outlook
        return outlook.likely if outlook else None

    def _forecasts_of(self, feeds: Sequence[Charges]) -> list[FeedForecast]:
        grants = Grants(
            [each.grant.days for each in self.balances.grants],
            self._has_balance,
            min((each.grant.since for each in self._new_grants), default=None),
        )
        return [
            FeedForecast(feed, self.as_of, grants, self._before) for feed in feeds if feed.is_expected_in(self.as_of)
        ]

    def _sum(self, feeds: Sequence[FeedForecast], measure: Counting, month: Window) -> Forecast:
        return add_up([feed.forecast(measure, month, self.runway.cover_in(month)) for feed in feeds])

    def _demand(self, month: Window) -> tuple[Mapping[date, float], Shares]:
        days: dict[date, float] = defaultdict(float)
        total = ToCome()
        for feed in self.feeds:
            own, to_come = feed.all_usage.usage_by_day(month) if self.is_assumed else feed.credit_demand(month)
            total += to_come
            for day, amount in own.items():
                days[day] += amount
        return days, (float(total.likely), float(total.low), float(total.high))
