"""Which amount the detector judges, as SQL over a row of the service or detail mart."""

# Before allowances: after them, steady usage is a monthly sawtooth, and a runaway inside one costs nothing yet.
# And no less than was billed, where nothing explains a lower figure: some exports round it to whole dollars.
_USAGE = "underlying_cost_usd - allowance_usd - least(unexplained_usd, 0)"

DAILY_USAGE = f"case when charge_category = 'usage' then {_USAGE} - multi_day_usd else 0 end"
ALLOWED = "case when charge_category = 'usage' then -allowance_usd else 0 end"
FEES = "case charge_category when 'fee' then underlying_cost_usd when 'usage' then multi_day_usd else 0 end"
"""With usage that covers several days: booked on the first of them, it would be a spike in a daily series."""
PAID_AHEAD = "case when charge_category = 'fee' and cost_usd > amortized_cost_usd then gross_cost_usd else 0 end"
"""A prepayment or commitment, whole, on the day that it is paid."""
