"""Whose cost an API source's history holds. When the settings change that, all of it is read again."""

from dataclasses import dataclass, replace

from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.delivery import Delivery
from billing_assets.connector.source import Source
from billing_assets.pipeline.ingest.ledger import ACCOUNT_KEY, SourceState


@dataclass(frozen=True)
class Account:
    """A source's account and the part of it that is read: as stored, and as the settings now have them."""

    stored: list[str | None] | None
    wanted: list[str | None] | None

    @classmethod
    def of(cls, source: Source, state: SourceState) -> "Account":
        named = [source.account, source.account_part] if isinstance(source, ApiSource) else []
        wanted = named if any(named) else None
        return cls(state.memo.get(ACCOUNT_KEY, wanted), wanted)

    @property
    def has_changed(self) -> bool:
        return self.stored != self.wanted

    @property
    def is_another_part(self) -> bool:
        """Of the same account, so the user expects other figures."""
        return bool(self.stored and self.wanted and self.has_changed and self.stored[0] == self.wanted[0])

    def noted_in(self, delivery: Delivery, state: SourceState, *, is_whole: bool) -> Delivery:
        """A run of only some days leaves the rest of history as it was."""
        if not (account := self.wanted if is_whole else self.stored):
            return delivery
        memo = state.own_memo if delivery.memo is None else delivery.memo
        return replace(delivery, memo={**memo, ACCOUNT_KEY: account})
