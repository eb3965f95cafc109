"""Telling one kind of cost report from another by its columns, and saying which source reads it."""

from collections.abc import Sequence
from dataclasses import dataclass

from billing_assets.connector.files.columns import folded


@dataclass(frozen=True)
class ReportKind:
    name: str
    source_type: str | None
    marks: tuple[str, ...]
    """Columns that only this kind has, folded."""


FOCUS = ReportKind("a FOCUS export", "focus", ("billedcost",))
GOOGLE = ReportKind("Google's own billing export", "gcp", ("usagestarttime",))
CUR = ReportKind("an AWS Cost and Usage Report", "aws", ("lineitemunblendedcost", "lineitemusagestartdate"))
AZURE = ReportKind("an Azure cost export", "azure", ("costinbillingcurrency", "pretaxcost", "metercategory"))
_OCI = ReportKind("an OCI cost report", None, ("costmycost",))


def kind_of_report(names: Sequence[str]) -> ReportKind | None:
    present = set(map(folded, names))
    return next((kind for kind in (FOCUS, GOOGLE, CUR, AZURE, _OCI) if present.intersection(kind.marks)), None)


def misplaced(names: Sequence[str], expected: ReportKind, called: str) -> str | None:
    """Completes "it is …" for a report of another kind. `called` is a short name for the expected one."""
    kind = kind_of_report(names)
    if kind is None or kind is expected:
        return None
    advice = use_source(kind.source_type) if kind.source_type else "Choose the provider's FOCUS export."
    return f"{kind.name}, not {called}. {advice}"


def use_source(source_type: str) -> str:
    return f'Read it with a source of type = "{source_type}".'
