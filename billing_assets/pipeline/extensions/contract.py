"""What a private source's staged rows must hold to, so that they can neither break our build nor go uncounted."""

from collections.abc import Sequence

from billing_assets.connector.source import Source
from billing_assets.core.days import Window
from billing_assets.core.errors import ExtensionError
from billing_assets.project import Project
from billing_assets.warehouse.dialect import day_literal, within
from billing_assets.warehouse.interface import Reader

_AMOUNTS = ("cost", "gross_cost", "amortized_cost", "promotional_credit", "allowance", "list_cost")
_REQUIRED = ("source", "load_id", "line_key", "vendor", "usage_start", "usage_end", *_AMOUNTS, "currency")
_CHOICES = {
    "cost_basis": ("billed", "estimated"),
    "charge_category": ("usage", "fee", "tax", "credit", "adjustment"),
}


def check_contract(project: Project, reader: Reader, table: str, sources: Sequence[Source], window: Window) -> None:
    rules = _rules(project, sources)
    first_broken = " ".join(f"when not coalesce({test}, false) then {n}" for n, test in enumerate(rules.values()))
    broken = reader.query(
        f"""
        select broken_rule, count(*) as row_count, min(usage_date) as first_day, max(usage_date) as last_day
        from (
            select usage_date, case {first_broken} end as broken_rule
            from {reader.table(table)} where {within("usage_date", window)}
        ) as judged
        where broken_rule is not null group by 1 order by 1
        """
    )
    flaws = [
        f"{list(rules)[row['broken_rule']]} in {row['row_count']} rows of "
        f"{Window.inclusive(row['first_day'], row['last_day'])}"
        for row in broken
    ]
    if flaws:
        raise ExtensionError(f"{table.partition('.')[2]} breaks its contract: {'; '.join(flaws)}.")


def _rules(project: Project, sources: Sequence[Source]) -> dict[str, str]:
    """What is wrong with a row, and the SQL that a sound row passes."""
    text = project.dialect.text
    choices = {**_CHOICES, "source": [source.name for source in sources]}
    if vendor := sources[0].vendor:
        choices["vendor"] = [vendor]
    rates = "".join(
        f" or (currency = {text(rate.currency)} and usage_date >= {day_literal(rate.since)})"
        for rate in project.settings.currency_rates
    )
    rules = {f"`{column}` is null": f"{column} is not null" for column in _REQUIRED}
    for column, allowed in choices.items():
        rules[f"`{column}` is not {' or '.join(allowed)}"] = f"{column} in ({', '.join(map(text, allowed))})"
    rules["`line_key` repeats within a day"] = "count(*) over (partition by source, usage_date, line_key) = 1"
    rules["an amount is a trillion or more"] = " and ".join(f"abs({name}) < 1000000000000" for name in _AMOUNTS)
    rules["`prepaid_until` is set; give each day's share as `amortized_cost`"] = "prepaid_until is null"
    rules["`units_per_usd` is not above 0"] = "coalesce(units_per_usd, 1) > 0"
    rules["`currency` has no rate under [[currency_rates]]"] = f"(currency = 'USD' or units_per_usd > 0{rates})"
    if project.dialect.engine == "duckdb":  # BigQuery reads bad JSON as no labels; DuckDB stops
        for column in ("labels", "project_labels"):
            rules[f"`{column}` is not JSON"] = f"json_valid(coalesce({column}, '{{}}'))"
    return rules
