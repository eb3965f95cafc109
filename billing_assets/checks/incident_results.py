"""What the two checks that find incidents report."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.checks.check import CheckResult
from billing_assets.core.days import Window

OPEN_FINDINGS = "open"
"""The detail that a run prints in place of the summary, one finding to a line."""


def fails(incident: Incident, window: Window) -> bool:
    return incident.status == "open" or (bool(incident.days & window) and not incident.is_accepted)


def incident_result(failing: Sequence[Incident], days: Iterable[date], all_clear: str) -> CheckResult:
    # A query inside the bill's incident is listed there.
    listed = [each for each in failing if each.status == "open" and not each.part_of]
    return CheckResult(
        passed=not failing,
        summary="\n".join(f"{each.title} ({each.days}, {each.status})" for each in failing) or all_clear,
        failing_days=sorted(set(days)),
        details={OPEN_FINDINGS: "\n".join(map(_brief, listed))},
    )


def finding_lines(check: str, description: str, details: Mapping[str, object]) -> list[str]:
    """What a run prints of a check that failed."""
    return [f"{check}: {line}" for line in str(details.get(OPEN_FINDINGS, description)).splitlines()]


def _brief(incident: Incident) -> str:
    notes = [incident.id, f"since {incident.first_day}", incident.why_quiet]
    return f"{incident.title} ({', '.join(filter(None, notes))})"
