"""Under which settings stored events were read. Marks that were made under others do not compare with today's."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from billing_assets.connector.files.memory import Seen, settings_digest
from billing_assets.vendors.events.counts import KEYS

HAS_FACTS = {"has_facts": True}
"""Among a file's settings, it makes files that were read before there were facts be read once more."""


class Reading(NamedTuple):
    date_order: str
    timestamp: str
    keys: str

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        columns = settings["columns"]
        keys = settings_digest([columns[key] for key in KEYS])
        return cls(settings["date_order"] or "", settings_digest(columns["event_timestamp"]), keys)

    def keeps_times_of(self, other: "Reading") -> bool:
        return (self.date_order, self.timestamp) == (other.date_order, other.timestamp)


UNKNOWN = Reading("?", "?", "?")


def reading_of_stamps(files: Mapping[str, Seen], settings: Mapping[str, Any]) -> Reading:
    """For a memo from before readings were kept. Its stamps show only whether the settings were today's."""
    todays = {settings_digest(settings), settings_digest({**settings, **HAS_FACTS})}
    is_same = all(seen.settings in todays for seen in files.values())
    return Reading.of(settings) if is_same else UNKNOWN
