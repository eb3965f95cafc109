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
_ADD_COLUMN = "Select that column in the export."


def _has(present: Collection[str], alias: str) -> bool:
    return folded(COLUMNS[alias].name) in present


def net_test(present: Collection[str]) -> str | None:
    """Whether a month's net columns are filled. Without a discount CUR 2.0 has them too, empty or all 0.

    A part of nothing but discounts has no cost to tell by, and belongs to a month that has some.
    """
    if not _has(present, "net_unblended"):
        return None
    return f"bool_or(net_unblended != 0) or not bool_or(unblended != 0 and not {_IS_DISCOUNT})"


def kind_of_line(present: Collection[str]) -> str:
    is_net = "month_passes" if net_test(present) else "false"
    return f"case when {_IS_DISCOUNT} then 'discount' else lower(line_type) end as kind, {is_net} as is_net"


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
    unused = [or_zero(net(alias), alias) for alias in ("unused_upfront", "unused_recurring")]
    is_prepaid = "(kind = 'savingsplanupfrontfee' or (kind = 'fee' and reservation is not null))"
    return {
        "cost": billed,
        "effective_cost": f"""case
            when kind = 'savingsplancoveredusage' then coalesce({net("plan_effective")}, {lacking("plan_effective")})
            when kind = 'discountedusage' then coalesce({net("reserved_effective")}, {lacking("reserved_effective")})
            when kind = 'savingsplanrecurringfee'
                then coalesce(committed, {lacking("committed")}) - {or_zero("used", "used")}
            when kind = 'rifee' then {" + ".join(unused)}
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
