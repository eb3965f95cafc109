"""The keys of `[revenue]`."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from billing_assets.config.section import BigQueryTable, Currency, Section, Text
from billing_assets.connector.files.columns import Column, FileFormat, Kind, folded

Status = Annotated[Text, AfterValidator(folded)]

COUNTED = frozenset(["paid", "open", "issued", "sent", "succeeded", "posted", "due", "pastdue", "overdue", "unpaid"])
SKIPPED = frozenset(["draft", "void", "voided", "uncollectible", "failed", "canceled", "cancelled", "deleted"])

_NEEDED = ("merchant_id", "amount", "date")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("date", "period_start", "period_end"), "timestamp"),
    **dict.fromkeys(("amount", "tax"), "numeric"),
}


class RevenueColumns(Section):
    """Where each value is. `a.b` is field `b` of a record or of JSON."""

    merchant_id: Text = "merchant_id"
    amount: Text = "amount"
    currency: Text = "currency"
    date: Text = "date"
    period_start: Text = "period_start"
    period_end: Text = "period_end"
    invoice_id: Text = "invoice_id"
    status: Text = "status"
    tax: Text | None = None
    """The part of `amount` that is tax. Never read unasked, since many an amount is without it already."""

    def wanted(self) -> dict[str, Column]:
        """A column that was mapped must be there. Cells may be empty, since a draft has no date."""
        return {
            key: Column(
                _KINDS.get(key, "string"), name, required=key in (*_NEEDED, *self.model_fields_set), may_be_empty=True
            )
            for key, name in self
            if name
        }


class Origin(Section):
    """Where rows come from, and how they are written."""

    table: BigQueryTable | None = None
    path: Text | None = None
    columns: RevenueColumns = RevenueColumns()
    minor_units: bool = False

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.table is None) == (self.path is None):
            raise ValueError("set either `table` or `path`")
        return self


class RevenueOptions(Origin, FileFormat):
    has_private_cells = True

    refunds: Origin | None = None
    """An export of its own, whose amounts are taken off whatever their sign."""
    currency: Currency = "USD"
    merchants: dict[Text, Text] = {}
    """By a customer's id in the invoices, its id in the events."""
    count_statuses: tuple[Status, ...] = ()
    skip_statuses: tuple[Status, ...] = ()
    lag_days: Annotated[int, Field(ge=0, le=366)] = 35
    forget: tuple[Text, ...] = ()
    """Exports of which nothing is kept but what they hold now."""
    closed_exports: tuple[Text, ...] = ()
    """Exports that have ended, and for which no day waits."""
