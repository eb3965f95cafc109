"""Telling whether a check is the first under new rules, which show old cost in a new way and are no news."""

from dataclasses import dataclass
from datetime import date

from billing_assets.warehouse.interface import Reader, Warehouse
from billing_assets.warehouse.tables.alerts import JUDGED_RULES


@dataclass(frozen=True)
class JudgedRules:
    """As they were at the last check."""

    rules_hash: str | None = None
    checked_on: date | None = None
    sequence: int = 0

    @classmethod
    def read(cls, reader: Reader) -> "JudgedRules":
        return cls(**max(reader.read_whole(JUDGED_RULES), key=lambda row: row["sequence"], default={}))

    def changed_since(self, rules_hash: str) -> date | None:
        """The day of that check, if the rules are others now."""
        return None if self.rules_hash == rules_hash else self.checked_on

    def record(self, warehouse: Warehouse, rules_hash: str, today: date) -> None:
        if (self.rules_hash, self.checked_on) != (rules_hash, today):
            warehouse.append(JUDGED_RULES, [vars(JudgedRules(rules_hash, today, self.sequence + 1))])
