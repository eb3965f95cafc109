"""Which amount the detector judges, as SQL over a row of the service or detail mart."""

from billing_assets.analysis.measures import AMORTIZED_GROSS

# GitHub's allowance runs out in the month, and Google's sustained-use discount grows through it. After them, steady
# usage is a sawtooth, and a runaway inside the allowance costs nothing yet. The marts hold a vendor's lasting
# discounts as one amount, so these two are judged before all of theirs.
_UNDERLYING = f"case when vendor in ('gcp', 'github') then {AMORTIZED_GROSS} else underlying_cost_usd end"

DAILY_USAGE = f"case when charge_category = 'usage' then {_UNDERLYING} - multi_day_usd else 0 end"
FEES = "case charge_category when 'fee' then underlying_cost_usd when 'usage' then multi_day_usd else 0 end"
"""With usage that covers several days: booked on the first of them, it would be a spike in a daily series."""
PAID_AHEAD = "case when charge_category = 'fee' and cost_usd > amortized_cost_usd then gross_cost_usd else 0 end"
"""A prepayment or commitment, whole, on the day that it is paid."""
