"""Billed and amortized cost of the rows of a Cost and Usage Report, as DuckDB SQL.

`present` is the file's columns, folded. Amortization follows the query behind AWS's own cost dashboards.
"""

from collections.abc import Collection

from billing_assets.connector.files.columns import Column, folded
from billing_assets.connector.files.values import refusal
from billing_assets.warehouse.dialect import DUCKDB

_WITH_NET_TWINS = {
    "plan_effective": "savingsPlan/SavingsPlanEffectiveCost",
    "reserved_effective": "reservation/EffectiveCost",
    "upfront": "reservation/AmortizedUpfrontFeeForBillingPeriod",
    "unused_upfront": "reservation/UnusedAmortizedUpfrontFeeForBillingPeriod",
    "unused_recurring": "reservation/UnusedRecurringFee",
}
COLUMNS = {
    "unblended": Column("numeric", "lineItem/UnblendedCost", required=True),
    "net_unblended": Column("numeric", "lineItem/NetUnblendedCost"),
    **{alias: Column("numeric", name) for alias, name in _WITH_NET_TWINS.items()},
    **{f"net_{alias}": Column("numeric", name.replace("/", "/Net")) for alias, name in _WITH_NET_TWINS.items()},
    "committed": Column("numeric", "savingsPlan/TotalCommitmentToDate"),
    "used": Column("numeric", "savingsPlan/UsedCommitment"),
    "total_discount": Column("numeric", "discount/TotalDiscount"),
    "on_demand": Column("numeric", "pricing/publicOnDemandCost"),
}

_IS_DISCOUNT = "ends_with(lower(line_type), 'discount')"
_USAGE = "('usage', 'discountedusage', 'savingsplancoveredusage')"
_OFFSETS = "('discount', 'savingsplannegation')"
_HOUR = "((epoch_ms({}) + 1000) // 3600000)"  # A period may end at 23:59:59.
_ADD_COLUMN = "Select that column in the export."


def _has(present: Collection[str], alias: str) -> bool:
    return folded(COLUMNS[alias].name) in present


def by_month(present: Collection[str]) -> dict[str, str]:
    """Whether a month's net columns are filled, and how far its usage reaches.

    Without a discount CUR 2.0 has net columns too, empty or all 0. A part of nothing but discounts has no cost to
    tell by, and belongs to a month that has some.
    """
    found = {}
    if _has(present, "net_unblended"):
        found["has_net_cost"] = f"bool_or(net_unblended != 0) or not bool_or(unblended != 0 and not {_IS_DISCOUNT})"
    if _has(present, "unused_recurring"):
        # Some usage rows span the month from its start, and so show no later hour.
        is_brief = f"lower(line_type) in {_USAGE} and usage_end <= usage_start + interval 1 day"
        found["last_hour"] = _HOUR.format(f"max(usage_end) filter ({is_brief})")
    return found


def kind_of_line(present: Collection[str]) -> str:
    is_net = "coalesce(has_net_cost, false)" if "has_net_cost" in by_month(present) else "false"
    return f"case when {_IS_DISCOUNT} then 'discount' else lower(line_type) end as kind, {is_net} as is_net"


def _unused_at_this_pace(unused: str, fee: str) -> str:
    """Until a month is over, a reservation's row counts the hours still to come as unused.

    So the use so far is carried on to the row's end. Spread evenly, what is left gives each past day its real waste.
    """
    first, end = _HOUR.format("usage_start"), _HOUR.format("usage_end")
    whole = f"greatest({fee}, {unused})"
    used_billionths = f"cast(({whole} - ({unused})) * 1000000000 as hugeint)"
    return f"""case
        when invoice_id is null and last_hour > {first} and last_hour < {end}
            then greatest({whole} - {used_billionths} * ({end} - {first}) // (last_hour - {first}) * 0.000000001, 0)
        else {unused}
    end"""


def derived(present: Collection[str]) -> dict[str, str]:
    """The stored columns that depend on a row's type. They read those of `kind_of_line`."""

    def net(alias: str) -> str:
        return f"coalesce(case when is_net then net_{alias} end, {alias})"

    def lacking(alias: str) -> str:
        cause = f" needs {COLUMNS[alias].name} for its amortized cost. {_ADD_COLUMN}"
        return refusal("'a row of type '", "line_type", DUCKDB.text(cause))

    def or_zero(value: str, alias: str) -> str:
        """An empty cell is nothing, but a column that was left out is unknown."""
        return f"coalesce({value}, {0 if _has(present, alias) else lacking(alias)})"

    too_high = "'it has discounts, and no lineItem/NetUnblendedCost that gives the cost after them. '"
    billed = f"""case
        when is_net then coalesce(net_unblended, case when kind = 'discount' then 0 else unblended end)
        when total_discount != 0 then {refusal(too_high, DUCKDB.text(_ADD_COLUMN))}
        else unblended
    end"""
    unused = " + ".join(or_zero(net(alias), alias) for alias in ("unused_upfront", "unused_recurring"))
    if "last_hour" in by_month(present):
        unused = _unused_at_this_pace(unused, f"{billed} + coalesce({net('upfront')}, 0)")
    is_prepaid = "(kind = 'savingsplanupfrontfee' or (kind = 'fee' and reservation is not null))"
    return {
        "cost": billed,
        "effective_cost": f"""case
            when kind = 'savingsplancoveredusage' then coalesce({net("plan_effective")}, {lacking("plan_effective")})
            when kind = 'discountedusage' then coalesce({net("reserved_effective")}, {lacking("reserved_effective")})
            when kind = 'savingsplanrecurringfee'
                then coalesce(committed, {lacking("committed")}) - {or_zero("used", "used")}
            when kind = 'rifee' then {unused}
            when kind = 'savingsplannegation' or {is_prepaid} then 0
            when kind = 'refund' and product_code = 'ComputeSavingsPlans' then 0
            else {billed}
        end""",
        "list_cost": f"case when kind in {_USAGE} then coalesce(nullif(on_demand, 0), unblended) "
        f"when kind in {_OFFSETS} then 0 end",
        # A negation repeats the quantity of the usage that it offsets.
        "consumed_quantity": f"case when kind in {_USAGE} then consumed_quantity end",
        "charge_category": """case
            when ends_with(kind, 'fee') then 'Purchase'
            when kind = 'tax' then 'Tax'
            when kind = 'credit' then 'Credit'
            when kind = 'refund' then 'Adjustment'
            else 'Usage'
        end""",
        "charge_frequency": f"case when kind in {_USAGE} or kind in {_OFFSETS} then 'Usage-Based' "
        f"when {is_prepaid} then 'One-Time' "
        "when kind in ('rifee', 'savingsplanrecurringfee') then 'Recurring' end",
    }
