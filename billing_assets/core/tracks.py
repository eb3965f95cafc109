"""The pipeline's two tracks, and all that tells them apart.

BigQuery's query jobs arrive every hour and feed one mart. Rebuilding and checking everything that often would cost
more than the rest of the pipeline together, so they have a track of their own. Each source, check and run names its
track, and the planner keeps a record of built days for each.
"""

from collections.abc import Iterable
from enum import StrEnum

QUERY_COST = "billing_marts.daily_query_cost"


class Track(StrEnum):
    """The values are stored, in `ops.built_days` and `ops.pipeline_runs`."""

    COSTS = "costs"
    QUERIES = "queries"

    @classmethod
    def covering(cls, tracks: Iterable["Track"]) -> "Track":
        """The track of a run that serves all of these."""
        return cls.QUERIES if set(tracks) == {cls.QUERIES} else cls.COSTS

    @classmethod
    def of_mart(cls, table: str) -> "Track":
        return cls.QUERIES if table == QUERY_COST else cls.COSTS

    @property
    def covers(self) -> tuple["Track", ...]:
        """What a run on this track builds and checks. A run of costs does everything."""
        return (self,) if self is Track.QUERIES else tuple(Track)

    @property
    def reach(self) -> int:
        """How many earlier days a day's marts read."""
        return 0 if self is Track.QUERIES else 62

    @property
    def routine_check_days(self) -> int:
        """How many recent days are checked when none is new. For costs a week, since today alone proves little."""
        return 1 if self is Track.QUERIES else 7

    @property
    def tells_of_outage(self) -> bool:
        """A host that keeps no disk cannot remember that it has told of one, and would do so every hour."""
        return self is Track.COSTS
