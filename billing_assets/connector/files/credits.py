"""Google's list of credits, which its own export and its FOCUS export both carry on each row.

Stored as JSON again, a row is the same whichever format it came in. `dbt/macros/credits.sql` reads that.
"""

from collections.abc import Mapping

ITEM = "(item)"
"""One record of a list. Without the brackets, `item.amount` would be a file's own column of that name."""
NOT_CREDITS = "is not a list of credits with amounts."
_FIELDS = ("type", "name", "amount")
_AS_TEXT = """'[{"type": "varchar", "name": "varchar", "amount": "varchar"}]'"""


def credits_from_text(text: str, refusal: str) -> str:
    """DuckDB SQL: JSON as a list of `type`, `name` and `amount`."""
    return f"""case
        when {text} = '[]' then []
        when starts_with({text}, '[') and json_valid({text}) then {credits_from_array(text, refusal)}
        when {text} is not null then {refusal}
    end"""


def credits_from_array(text: str, refusal: str) -> str:
    """The same from text that is known to be a JSON array."""
    return credits_from_records(f"from_json({text}, {_AS_TEXT})", {name: f"{ITEM}.{name}" for name in _FIELDS}, refusal)


def credits_from_records(records: str, fields: Mapping[str, str], refusal: str, *, is_double: bool = False) -> str:
    """The same from a list. `fields` is SQL over `ITEM`. An amount goes by its digits, as it would in JSON."""
    kind, name, digits = (f"cast({fields.get(each, 'null')} as varchar)" for each in _FIELDS)
    tries = ", ".join(f"try_cast({digits} as decimal({width}, 9))" for width in (18, 33))
    given, short = fields["amount"], f"try_cast({fields['amount']} as decimal(15, 9))"
    # Writing a double's digits is slow. If 15 digits give the same double, they are the ones that would be written.
    quick = f"when cast({short} as double) = {given} then {short}" if is_double else ""
    amount = f"case when {given} is null then 0 {quick} else coalesce({tries}, {refusal}) end"
    return f"[{{type: {kind}, name: {name}, amount: {amount}}} for item in {records}]"
