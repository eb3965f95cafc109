"""What machines cost on demand for the time that they run. Only this can be switched off, or committed to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from billing_assets.analysis.attribution.matching import any_glob_sql
from billing_assets.analysis.savings.saving import Daily, Origin, Part, part
from billing_assets.analysis.shares import added
from billing_assets.core.cost_model import DETAIL
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.warehouse.dialect import Dialect, within
from billing_assets.warehouse.interface import Reader, Row

_CATEGORIES = "('Compute', 'Databases', 'Analytics', 'AI and Machine Learning')"
_TIME_UNITS = ("*hour*", "*hrs*", "hr", "h", "*minute*", "*second*", "s")
# These are billed by the hour too, but go on when the machine stops.
_STANDING = (
    *("*storage*", "*disk*", "*volume*", "*snapshot*", "*backup*", "*pd capacity*", "*iops*", "*licens*"),
    *("*address*", "*elasticip*", "* ip *", "*gateway*", "*cloud nat*", "*balanc*", "*forwarding rule*", "*vpn*"),
    *("*cluster*", "commitment*"),
)


@dataclass(frozen=True)
class Machines:
    names: Row
    on_demand: Daily
    """Before allowances, which come and go within each month."""
    paid_share: Decimal
    """What is left of it after allowances, on average."""
    origins: Mapping[Origin, Daily] = field(default_factory=dict)
    """What is paid, by where it is billed."""

    @property
    def paid(self) -> Daily:
        return _scaled(self.on_demand, self.paid_share)

    @property
    def part(self) -> Part:
        return part(**self.names, commitment_id=None)


def one_of(dialect: Dialect, column: str, values: Sequence[str]) -> str:
    return f"{column} in ({', '.join(map(dialect.text, values))})" if values else "false"


def read_machines(reader: Reader, window: Window, by: Sequence[str], where: str) -> list[Machines]:
    """A prepayment's share has no gross cost. Google takes what a commitment covers off the row itself."""
    keys = ", ".join([*by, *Origin._fields])
    is_timed = any_glob_sql(reader.dialect, "usage_unit", _TIME_UNITS)
    rows = reader.query(
        f"""
        select {keys}, usage_date, sum(underlying_cost_usd) as paid, sum(allowance_usd) as allowed
        from {reader.table(DETAIL.name, window)}
        where {within("usage_date", window)} and {where} and service_category in {_CATEGORIES}
            and charge_category = 'usage' and commitment_id is null and gross_cost_usd > 0 and multi_day_usd = 0
            and coalesce({is_timed}, service_category = 'Compute')
            and not coalesce({any_glob_sql(reader.dialect, "sku", _STANDING)}, false)
        group by {keys}, usage_date
        """
    )
    groups: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in by)].append(row)
    found = []
    for key, days in groups.items():
        billed: dict[tuple[str, str], dict[date, Decimal]] = defaultdict(dict)
        for row in days:
            billed[row["source"], row["currency"]][row["usage_date"]] = row["paid"] - row["allowed"]
        on_demand = added(billed.values())
        if (total := sum(on_demand.values(), ZERO)) > 0:
            share = sum(row["paid"] for row in days) / total
            origins = {Origin(*origin): _scaled(daily, share) for origin, daily in billed.items()}
            found.append(Machines(dict(zip(by, key, strict=True)), on_demand, share, origins))
    return found


def _scaled(daily: Daily, share: Decimal) -> Daily:
    return daily if share == 1 else {day: amount * share for day, amount in daily.items()}
