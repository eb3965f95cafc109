"""Telling a file that restates its first or last day to nothing from one that moved on, or from an older copy."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from billing_assets.files.exports.summary import Contents
from billing_assets.files.memory import Seen, as_runs, days_from

_VERSIONS_KEPT = 5


def version_facts(contents: Contents, before: Seen | None) -> dict[str, Any]:
    """What to remember of this version, to judge the next."""
    facts = before.facts if before else {}
    return {
        "charged": as_runs(_charged_days(contents)),
        "written": max((each.as_of.isoformat() for each in contents.coverages), default=""),
        "versions": list(dict.fromkeys([contents.digest, *facts.get("versions", [])]))[:_VERSIONS_KEPT],
        "rolls": bool(before and (facts.get("rolls") or _rolled(contents, before))),
    }


def withdrawn_days(contents: Contents, before: Seen) -> Iterator[date]:
    """The day at either end that the file's last version had charges on, and that now costs nothing."""
    old, new = days_from(before.facts.get("charged", [])), _charged_days(contents)
    facts = version_facts(contents, before)
    if not old & new or facts["written"] < before.facts["written"]:
        return
    if sum(day < min(new) for day in old) == 1 and min(new).day != 1 and not facts["rolls"]:
        yield min(old)
    if sum(day > max(new) for day in old) == 1 and contents.digest not in before.facts["versions"]:
        yield max(old)


def _rolled(contents: Contents, before: Seen) -> bool:
    """It starts later and reaches further, other than by starting over with a new month."""
    old, new = days_from(before.facts.get("charged", [])), _charged_days(contents)
    reaches_further = any(each.reach.isoformat() > before.facts["reach"] for each in contents.coverages)
    return bool(old and new) and min(new) > min(old) and min(new).day != 1 and reaches_further


def _charged_days(contents: Contents) -> set[date]:
    return {day for each in contents.coverages for day in each.charged}
