"""A self-hosted cost pipeline: what you spend, what caused it, and what just got more expensive."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from billing_assets.reports.frame import cost_frame
else:

    def __getattr__(name: str) -> object:
        # On use, so that no command waits for pandas to load.
        if name != "cost_frame":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from billing_assets.reports.frame import cost_frame

        return cost_frame


__all__ = ["cost_frame"]

# Set before Dagster or dbt is imported, and inherited by their child processes.
os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DBT_SEND_ANONYMOUS_USAGE_STATS", "false")
os.environ.setdefault("DO_NOT_TRACK", "1")
