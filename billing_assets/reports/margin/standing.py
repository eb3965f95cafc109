"""What the margin mart says of a merchant, as SQL that every part of the report shares."""

MART = "billing_marts.monthly_margin_by_merchant"
UNALLOCATED, OVERHEAD = "unallocated", "overhead"

LOSES, EARNS = "loses money", "earns"
PARTLY_INVOICED, NO_REVENUE, NO_COST, UNKNOWN = "partly invoiced", "no revenue", "no cost", "unknown"

IS_MERCHANT = f"merchant_id not in ('{UNALLOCATED}', '{OVERHEAD}')"
# Where invoices cover fewer days than cost does, the next may simply not be there yet. That is no proven loss.
STANDING = f"""case
    when not ({IS_MERCHANT}) then merchant_id
    when days_counted = 0 or underlying_cost_usd is null then '{UNKNOWN}'
    when margin_usd is null then case when underlying_cost_usd = 0 then '{UNKNOWN}' else '{NO_REVENUE}' end
    when underlying_cost_usd = 0 and margin_usd >= 0 then '{NO_COST}'
    when is_partly_invoiced then '{PARTLY_INVOICED}'
    when margin_usd < 0 then '{LOSES}'
    else '{EARNS}'
end"""
