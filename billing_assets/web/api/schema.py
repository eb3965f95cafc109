"""Pydantic models from report columns, so that the API's replies are not declared a second time."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema, create_model

from billing_assets.core.money import plain
from billing_assets.reports.report import Column

_DECIMAL_STRING = Annotated[Decimal, PlainSerializer(plain), WithJsonSchema({"type": "string", "format": "decimal"})]


class Envelope(BaseModel):
    first: date = Field(alias="from", description="The first day that the reply covers.")
    last: date = Field(alias="to", description="The last, included.")
    built_at: datetime = Field(description="When the pipeline last built costs.")
    read_at: datetime = Field(description="When this reply was read from the warehouse.")
    is_sample: bool = Field(description="True for the demo's made-up company.")
    notes: list[str] = Field(description="Missing days and cost that is not included, to show beside the figures.")


def rows_of(
    name: str,
    columns: Sequence[Column],
    *,
    optional: Sequence[Column] = (),
    without: str = "",
    order: str = "*",
    is_open: bool = False,
) -> Any:
    """The type of a list of rows, with a field for each column that `without` does not name.

    `order` names the fields that come before and after `*`, which stands for the others. Rows may lack the
    `optional` columns, and then also keep keys that are not declared, which are the user's own dimensions.
    `is_open` keeps those too.
    """
    fields = {column.key: _field(column, ...) for column in columns}
    fields |= {column.key: _field(column, None) for column in optional}
    for key in without.split():
        del fields[key]
    before, after = (part.split() for part in order.split("*"))
    keys = [*before, *(key for key in fields if key not in (*before, *after)), *after]
    row = create_model(
        name,
        __config__=ConfigDict(extra="allow" if optional or is_open else "ignore"),
        **{key: fields[key] for key in keys},
    )
    return list[row]


def described(rows: Any, description: str) -> Any:
    return Annotated[rows, Field(description=description)]


def _field(column: Column, default: Any) -> Any:
    annotation = _DECIMAL_STRING if column.value_type is Decimal else column.value_type
    if column.nullable or column.blank:
        annotation |= None
    return annotation, Field(default, description=column.description)
