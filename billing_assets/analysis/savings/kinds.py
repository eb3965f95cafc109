"""Every kind of saving. `saving.py` says how to write one."""

from collections.abc import Callable, Iterable

from billing_assets.analysis.savings import caches, queries, steady_usage, unused_commitments, weekends
from billing_assets.analysis.savings.plans import kind as plans
from billing_assets.analysis.savings.saving import Candidate
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader

Find = Callable[[Reader, Project, Window], Iterable[Candidate]]
"""The window is about half a year. A kind that the project has no source for reads nothing."""

KINDS: dict[str, Find] = {
    # Each name is the `kind` in JSON and CSV.
    "bigquery_query": queries.find,
    "unused_commitment": unused_commitments.find,
    "steady_usage": steady_usage.find,
    "weekends": weekends.find,
    "prompt_cache": caches.find,
    "plan": plans.find,
}
