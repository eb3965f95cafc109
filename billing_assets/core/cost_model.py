"""The cost model: what cost is broken down by, how it is counted, and which table holds what.

Rules, filters, group-bys, report columns and the API are derived from these declarations. dbt reads them from
`dbt/macros/cost_model.sql`, which `python -m tools.write_cost_model` writes.

The user's own dimensions come from the settings (`Settings.own_dimensions`). They go wherever `app` does.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from functools import cached_property

NONE = "(none)"
"""How cost without a value is shown, and so what filters and rules call it."""
NO_SERVICE = "(no service)"
"""The same for a service, where an alert's sentence has to name it."""


class Reach(IntEnum):
    """How far from the facts a column is carried. Each level includes those before it."""

    FACTS = 1
    DETAIL = 2
    """`daily_cost_detail`."""
    SERVICE = 3
    """`daily_cost_by_app_service`, which most reports read. No dimension with many values belongs here."""
    ROLLUPS = 4
    """The smaller marts, such as `daily_cost_by_vendor`. From here on, a mart names its own dimensions."""
    UNIT_COSTS = 5
    EVERY_MART = 6


@dataclass(frozen=True)
class Dimension:
    """A text column that describes a cost."""

    name: str
    label: str
    reach: Reach
    can_group: bool = False
    """Reports, the API and `cost_frame` group and filter by it."""
    on_line_items: bool = True
    """It is known before attribution, so rules can match it."""
    set_by_rules: bool = False
    values: tuple[str, ...] = ()
    """All that it can be, where the API refuses any other."""


@dataclass(frozen=True)
class Measure:
    """An amount in US dollars that can be summed over any rows. Staging names it without `_usd`."""

    name: str
    label: str
    description: str
    reach: Reach
    formula: str | None = None
    """SQL over one row of the attributed fact. Without it, the facts store the amount."""
    difference: tuple[str, str] | None = None
    """It is one stored measure less another, also after converting and splitting, which round each by itself."""
    in_table: bool = True
    """False if only JSON and CSV carry it."""


DIMENSIONS = (
    Dimension("line_item_id", "Line item", Reach.FACTS),
    Dimension("source", "Source", Reach.SERVICE, can_group=True),
    Dimension("vendor", "Vendor", Reach.SERVICE, can_group=True),
    Dimension("env", "Environment", Reach.SERVICE, can_group=True, on_line_items=False, set_by_rules=True),
    Dimension("app", "App", Reach.SERVICE, can_group=True, on_line_items=False, set_by_rules=True),
    Dimension("account", "Account", Reach.FACTS),
    Dimension("project", "Project", Reach.DETAIL, can_group=True),
    Dimension("environment", "Vendor's environment", Reach.DETAIL),
    Dimension("service", "Service", Reach.SERVICE, can_group=True, set_by_rules=True),
    Dimension("vendor_service", "Vendor's service", Reach.DETAIL, on_line_items=False),
    Dimension("service_category", "Service category", Reach.SERVICE, can_group=True),
    Dimension("sku", "SKU", Reach.DETAIL, can_group=True),
    Dimension("resource_id", "Resource", Reach.DETAIL, can_group=True),
    Dimension("region", "Region", Reach.FACTS),
    Dimension("usage_unit", "Unit", Reach.DETAIL),
    Dimension("charge_category", "Charge category", Reach.SERVICE, can_group=True),
    Dimension("charge_frequency", "Charge frequency", Reach.FACTS),
    Dimension("commitment_id", "Commitment", Reach.DETAIL),
    Dimension("currency", "Currency", Reach.SERVICE),
    Dimension("cost_basis", "Cost basis", Reach.SERVICE, can_group=True, values=("billed", "estimated")),
    Dimension("invoice_month", "Invoice month", Reach.SERVICE),
    Dimension("attribution_method", "Attribution method", Reach.DETAIL, on_line_items=False),
    Dimension("load_id", "Load", Reach.FACTS),
)

MEASURES = (
    Measure("cost_usd", "Cost", "Net of credits. Null is unknown, not zero.", Reach.EVERY_MART),
    Measure(
        "amortized_cost_usd",
        "Amortized",
        "Net of credits, with each prepayment spread over the days that it buys.",
        Reach.EVERY_MART,
        in_table=False,
    ),
    Measure(
        "promotional_credit_usd",
        "Promotional credits",
        "Grants that run out, as a negative amount. Lasting discounts are not among them.",
        Reach.EVERY_MART,
        in_table=False,
    ),
    Measure(
        "underlying_cost_usd",
        "Underlying",
        "What running the product costs: amortized, after lasting discounts and before promotional credits.",
        Reach.EVERY_MART,
        difference=("amortized_cost_usd", "promotional_credit_usd"),
        in_table=False,
    ),
    Measure("list_cost_usd", "At list price", "The vendor's list cost, or else the cost before credits.", Reach.FACTS),
    Measure(
        "allowance_usd",
        "Allowances",
        "The lasting discounts that run out or grow within each month, as a negative amount.",
        Reach.SERVICE,
    ),
    Measure("gross_cost_usd", "Before credits", "Before credits.", Reach.ROLLUPS, in_table=False),
    Measure(
        "estimated_cost_usd",
        "Of which estimated",
        "The part of `cost_usd` that is an estimate, not a bill.",
        Reach.UNIT_COSTS,
        formula="case when cost_basis = 'estimated' then cost_usd else 0 end",
    ),
    Measure(
        "estimated_underlying_usd",
        "Underlying, of which estimated",
        "The part of `underlying_cost_usd` that is an estimate, not a bill.",
        Reach.UNIT_COSTS,
        formula="case when cost_basis = 'estimated' then underlying_cost_usd else 0 end",
        in_table=False,
    ),
    Measure(
        "multi_day_usd",
        "Covering several days",
        "The underlying cost of rows that cover several days and are booked whole on the first.",
        Reach.SERVICE,
        formula="case when period_days > 1 then underlying_cost_usd else 0 end",
    ),
    Measure(
        "one_time_usd",
        "Not monthly",
        "The billed cost of purchases that are made once, or for longer than a month.",
        Reach.SERVICE,
        formula="case when charge_category = 'fee' and (period_days > 31 or charge_frequency = 'One-Time') "
        "then cost_usd else 0 end",
    ),
    Measure(
        "unexplained_usd",
        "Unexplained",
        "Amortized less billed cost, on rows that are no purchase and name no commitment.",
        Reach.SERVICE,
        formula="case when charge_category != 'fee' and commitment_id is null and prepaid_until is null "
        "then amortized_cost_usd - cost_usd else 0 end",
    ),
    Measure(
        "absolute_gross_usd",
        "Gross",
        "Each line's gross cost without its sign, so that credits cannot cancel charges.",
        Reach.SERVICE,
        formula="abs(gross_cost_usd)",
    ),
    Measure(
        "absolute_cost_usd",
        "Absolute",
        "Each line's gross or underlying cost, whichever is larger, without its sign. No cost that matters is 0 in it.",
        Reach.SERVICE,
        formula="greatest(abs(gross_cost_usd), abs(underlying_cost_usd))",
    ),
)

GROUPABLE = tuple(each.name for each in DIMENSIONS if each.can_group)
"""`Settings.groupable` adds the user's own."""
MATCHABLE = tuple(each.name for each in DIMENSIONS if each.on_line_items)
SET_BY_RULES = tuple(each.name for each in DIMENSIONS if each.set_by_rules)
TAXONOMY = tuple(name for name in SET_BY_RULES if name not in MATCHABLE)
"""The dimensions that only rules give a value. Without one they are `unattributed`."""
LABEL_COLUMNS = ("labels", "project_labels")
"""Each holds a flat JSON object. They reach as far as `daily_cost_detail`."""
LABEL_PREFIX = "label:"
FACT_COLUMNS = frozenset(
    [
        *(each.name for each in (*DIMENSIONS, *MEASURES)),
        *(f"{name}_rule" for name in SET_BY_RULES),
        *("usage_date", "usage_start", "usage_end", "usage_amount", "period_days", "paid_on", "prepaid_until"),
        *(*LABEL_COLUMNS, "attribution_weight"),
    ]
)
"""All that the attributed fact stores or has a formula for, but for the user's own dimensions."""
REPORTED_MEASURES = tuple(each for each in MEASURES if each.reach >= Reach.ROLLUPS)


class Counting(StrEnum):
    """The ways to count a dollar that `--measure`, `measure=` and a budget choose from."""

    BILLED = "billed"
    AMORTIZED = "amortized"
    UNDERLYING = "underlying"
    GROSS = "gross"

    @cached_property
    def column(self) -> str:
        return "cost_usd" if self is Counting.BILLED else f"{self}_cost_usd"


@dataclass(frozen=True)
class CostTable:
    """A table of cost by `usage_date`. A mart's grain is that day and its dimensions."""

    name: str
    dimensions: tuple[str, ...]
    measures: tuple[str, ...]


def _mart(name: str, reach: Reach, *dimensions: str) -> CostTable:
    carried = tuple(each.name for each in DIMENSIONS if each.reach >= reach)
    measures = tuple(each.name for each in MEASURES if each.reach >= reach)
    return CostTable(f"billing_marts.{name}", dimensions or carried, measures)


_STORED_MEASURES = tuple(each.name for each in MEASURES if not each.formula)

LINE_ITEMS = CostTable("billing_norm.fact_cost_line_items", MATCHABLE, _STORED_MEASURES)
ATTRIBUTED = CostTable("billing_attrib.fact_cost_attributed", tuple(each.name for each in DIMENSIONS), _STORED_MEASURES)
_UNLABELLED = _mart("daily_cost_detail", Reach.DETAIL)
DETAIL = replace(_UNLABELLED, dimensions=(*_UNLABELLED.dimensions, *LABEL_COLUMNS))
BY_APP_SERVICE = _mart("daily_cost_by_app_service", Reach.SERVICE)
COST_TABLES = (
    LINE_ITEMS,
    ATTRIBUTED,
    DETAIL,
    BY_APP_SERVICE,
    _mart("daily_cost_by_app_env_vendor", Reach.ROLLUPS, *TAXONOMY, "vendor"),
    _mart("daily_cost_by_resource", Reach.ROLLUPS, "vendor", "project", "service", "resource_id"),
    _mart("daily_cost_by_service", Reach.ROLLUPS, "vendor", "service", "service_category"),
    _mart("daily_cost_by_vendor", Reach.ROLLUPS, "vendor"),
    _mart("daily_cost_by_merchant", Reach.UNIT_COSTS, "merchant_id"),
    _mart("daily_metric_costs", Reach.UNIT_COSTS, "metric"),
    _mart("daily_unit_costs", Reach.UNIT_COSTS, "metric"),
    _mart("daily_source_status", Reach.EVERY_MART, "source", "vendor"),
    _mart("unattributed_cost_daily", Reach.EVERY_MART, "vendor"),
)


def label_key(name: str) -> str | None:
    """The KEY of `label:KEY`, which reports take wherever they take a dimension."""
    return name.removeprefix(LABEL_PREFIX) if name.startswith(LABEL_PREFIX) else None


def dimension(name: str) -> Dimension:
    """Any name that is neither one of ours nor a label is taken for one of the user's own."""
    if key := label_key(name):
        return Dimension(name, f"Label {key}", Reach.DETAIL, can_group=True)
    label = name.replace("_", " ").capitalize()
    own = Dimension(name, label, Reach.SERVICE, can_group=True, on_line_items=False, set_by_rules=True)
    return next((each for each in DIMENSIONS if each.name == name), own)


def per_line(measure: str) -> str:
    """SQL for a measure on one row of either fact, as the dbt macro of this name gives it."""
    return next(each.formula or each.name for each in MEASURES if each.name == measure)


def smallest_table(columns: Iterable[str]) -> str:
    """The cheapest table to read that has all these columns. The fact has every one, and can hold millions of rows."""
    needed = FACT_COLUMNS.intersection(columns)  # the user's own dimensions are in all three
    return next((each for each in (BY_APP_SERVICE, DETAIL) if needed <= set(each.dimensions)), ATTRIBUTED).name
