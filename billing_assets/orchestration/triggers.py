"""The names of our sensors and schedules."""

from enum import StrEnum, auto


class Trigger(StrEnum):
    REBUILD_STALE_DAYS = auto()
    SEND_NEW_ALERTS = auto()
    REBUILD_EXTENSIONS = auto()
    INGEST_SOURCES = auto()
    INGEST_QUERIES = auto()
    PRUNE_DAILY = auto()
