"""`/health`: how far the figures can be trusted."""

from itertools import groupby
from typing import Any

from billing_assets.analysis.completeness.days import feed_name
from billing_assets.core.notes import NotSettled
from billing_assets.reports import activity, freshness, reconciliation
from billing_assets.web.questions import Question
from billing_assets.web.reading import Reading


def gather(reading: Reading, question: Question) -> dict[str, Any]:
    done = activity.build(*reading.basis)
    feeds = groupby(done.rows["days"], lambda row: feed_name(row["source"], row["vendor"]))
    compared = reconciliation.build(*reading.basis)
    return {
        "warnings": {"notes": list(dict.fromkeys([*compared.notes, *done.notes]))},
        "unsettled": [note for note in compared.notes if isinstance(note, NotSettled)],
        "activity": done,
        "strips": {name: list(stretches) for name, stretches in feeds},
        "alert_link": lambda row: row["page"],
        "freshness": freshness.build(*reading.basis),
        "reconciliation": compared,
    }
