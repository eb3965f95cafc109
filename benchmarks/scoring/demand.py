"""Three years of real demand for virtual machines. A region stands for a vendor, and a machine type for a service."""

import csv
from collections import defaultdict
from datetime import date
from decimal import Decimal

from benchmarks.reference import REFERENCE

Daily = dict[date, Decimal]

TUNING_REGION, HELD_OUT_REGION = "1", "3"


def demand_by_type() -> dict[str, dict[str, Daily]]:
    """Hours by region, machine type and day. Empty without the reference data."""
    regions: dict[str, dict[str, Daily]] = defaultdict(dict)
    file = REFERENCE / "data" / "demand" / "vm_demand_daily.csv"
    for row in csv.DictReader(file.read_text().splitlines() if file.exists() else []):
        regions[row["region"]].setdefault(row["vm_type"], {})[date.fromisoformat(row["day"])] = Decimal(row["vm_hours"])
    return dict(regions)


def demand() -> dict[str, Daily]:
    """Each region's total, in order of day."""
    return {region: total_of(types) for region, types in demand_by_type().items()}


def total_of(types: dict[str, Daily]) -> Daily:
    total: Daily = defaultdict(Decimal)
    for hours in types.values():
        for day, amount in hours.items():
            total[day] += amount
    return dict(sorted(total.items()))
