"""How an API source's history was read: from which account, and when. Ingestion keeps it in the source's memo."""

from dataclasses import replace
from datetime import date

from pydantic import BaseModel

from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Delivery
from billing_assets.core.errors import SourceError
from billing_assets.core.text import short_id
from billing_assets.pipeline.ingest.ledger import READING_KEY, SourceState


class Reading(BaseModel):
    account: str | None
    account_part: str | None
    day: date
    """Of the last ordinary run. A run of only some days leaves the rest of history as it was."""

    @classmethod
    def now(cls, source: ApiSource, today: date) -> "Reading":
        return cls(account=source.account, account_part=source.account_part, day=today)

    @classmethod
    def last(cls, source: ApiSource, state: SourceState, today: date) -> "Reading":
        noted = state.memo.get(READING_KEY)
        return cls.model_validate(noted) if noted else cls.now(source, today)

    def is_of_other_part(self, source: ApiSource) -> bool:
        return self.account_part != source.account_part

    def reread_from(self, source: ApiSource, today: date) -> date:
        """The first day that may differ from what was read then."""
        if self.is_of_other_part(source):
            return date.min
        # A retired source's token may be gone, and then it must not be tried for ever.
        return source.reread_from(today if source.is_retired(today) else min(self.day, today))

    def refuse_other_account(self, source: ApiSource) -> None:
        name = short_id(source.name, self.account, source.account)
        if self.account and source.account != self.account and name not in source.accept:
            raise SourceError(
                f"its history is of {self.account}, but the settings name {source.account}. Put that back, give it "
                "an `until` day, and add the new account as a second source. To drop the history instead, rename "
                f'this source. If it is one account under a new name, add accept = ["{name}"] under '
                f"[sources.{source.name}]."
            )

    def noted_in(self, delivery: Delivery, state: SourceState) -> Delivery:
        memo = state.own_memo if delivery.memo is None else delivery.memo
        return replace(delivery, memo={**memo, READING_KEY: self.model_dump(mode="json")})
