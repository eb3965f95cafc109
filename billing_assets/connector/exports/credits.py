"""Google's list of credits, which its own export and its FOCUS export both carry on each row."""

from billing_assets.connector.files.values import REFUSAL

_REFUSE = f"error('{REFUSAL}credits `' || left(credits, 80) || '` is not a list of credits with amounts.')"
_AMOUNT = f"""case when credit.amount is null then 0
    else coalesce(try_cast(credit.amount as decimal(18, 9)), try_cast(credit.amount as decimal(33, 9)),
        {_REFUSE}) end"""


def credit_list(text: str) -> str:
    """DuckDB SQL: JSON text as a list of `type`, `name` and `amount`, or null if it is empty.

    Stored as JSON again, a row is the same whichever format it came in. `dbt/macros/credits.sql` reads that.
    """
    parsed = f"""case when {text} = '[]' then null when not starts_with({text}, '[') then {_REFUSE}
        else from_json({text}, '[{{"type": "varchar", "name": "varchar", "amount": "varchar"}}]') end"""
    return f"[{{type: credit.type, name: credit.name, amount: {_AMOUNT}}} for credit in {parsed}]"
