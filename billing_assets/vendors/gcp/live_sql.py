"""GoogleSQL over the live export. It names only the leaf columns that the table has."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime

from billing_assets.core.days import Window
from billing_assets.vendors.gcp.columns import COLUMNS, ROWS
from billing_assets.warehouse.dialect import BIGQUERY, day_literal

_USAGE_DATE = "date(billed.usage_start_time)"


@dataclass(frozen=True)
class ExportTable:
    name: str
    """Quoted."""
    fields: Mapping[str, str]
    """The type of each column and of each field below one, as `project.id`."""
    partition: str
    """A column, or `_PARTITIONTIME`."""

    def census(self, since: date, before: date | None = None) -> str:
        """What each usage day holds in these partitions. It reads only a few narrow columns."""
        until = f" and {self.partition} < {self._partition_start(before)}" if before else ""
        return f"""
            select
                {_USAGE_DATE} as usage_date, {self._value("currency")} as currency,
                {self._value("units_per_usd")} as units_per_usd, count(*) as row_count,
                sum({self._value("cost")} + {self._value("credit_amount")}) as amount,
                count(billed.cost) as costed_rows,
                countif({self._value("invoice_month")} > format_date('%Y%m', {_USAGE_DATE})) as late_rows,
                max(billed.export_time) as last_export,
                min(date({self.partition})) as first_partition, max(date({self.partition})) as last_partition
            from {self.name} as billed
            where {self.partition} >= {self._partition_start(since)}{until}
            group by 1, 2, 3
        """

    def rows(self, days: Collection[date], partitions: Window, exported_by: datetime | None) -> str:
        """The rows that the census counted: Google may have appended more since."""
        names = [name for name in ROWS.columns if name in COLUMNS or name == "credit_amount"]
        counted = f"billed.export_time <= timestamp '{exported_by}' or " if exported_by else ""
        return f"""
            select
                usage_date, '' as scope, {", ".join(names)}, cast(null as string) as file,
                row_number() over (partition by usage_date order by {", ".join(["export_time", *names])}) as line_id
            from (
                select {_USAGE_DATE} as usage_date, {", ".join(f"{self._value(name)} as {name}" for name in names)}
                from {self.name} as billed
                where {self.partition} >= {self._partition_start(partitions.start)}
                    and {self.partition} < {self._partition_start(partitions.end)}
                    and {_USAGE_DATE} in ({", ".join(map(day_literal, sorted(days)))})
                    and ({counted}billed.export_time is null)
            ) as leaves
        """

    def _partition_start(self, day: date) -> str:
        kind = self.fields.get(self.partition.removeprefix("billed."), "TIMESTAMP").lower()
        return f"{kind} '{day}'"

    def _value(self, name: str) -> str:
        if name in ("credit_amount", "credits"):
            return self._credit_amount() if name == "credit_amount" else self._credits()
        column = COLUMNS[name]
        if column.name not in self.fields:
            return f"cast(null as {BIGQUERY.type(column.stored_as)})"
        leaf = f"billed.{column.name}"
        if column.kind == "labels":
            member = "concat(to_json_string(pair.key), ':', to_json_string(pair.value))"
            return f"(select '{{' || string_agg({member}, ',' order by pair.key) || '}}' from unnest({leaf}) as pair)"
        value = f"cast({leaf} as {BIGQUERY.type(column.stored_as)})"
        return f"nullif({value}, 0)" if name == "units_per_usd" else value

    # In subqueries, because a join to the credits would repeat the cost once for each.
    def _credit_amount(self) -> str:
        return "coalesce((select sum(cast(credit.amount as numeric)) from unnest(billed.credits) as credit), 0)"

    def _credits(self) -> str:
        members = [
            f"""'"{key}":' || to_json_string(cast(credit.{key} as string))"""
            for key in ("type", "name")
            if f"credits.{key}" in self.fields
        ]
        members.append("""'"amount":' || coalesce(cast(cast(credit.amount as numeric) as string), '0')""")
        credit = "'{' || " + " || ',' || ".join(members) + " || '}'"
        return (
            f"(select '[' || string_agg({credit}, ',' order by {credit}) || ']' from unnest(billed.credits) as credit)"
        )
