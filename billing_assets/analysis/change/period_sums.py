"""Two periods' sums for each driver, and for the resources that came or went, in one query."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from billing_assets.analysis.change.comparable import Exclusion
from billing_assets.analysis.change.drivers import DRIVER_KEYS
from billing_assets.analysis.measures import AMORTIZED_GROSS, PARTS
from billing_assets.analysis.slicing import filter_sql
from billing_assets.config.attribution import UNATTRIBUTED
from billing_assets.core.cost_model import DETAIL, Counting
from billing_assets.core.days import Window, runs_of
from billing_assets.warehouse.dialect import Dialect, within
from billing_assets.warehouse.interface import Reader, Row

COMPARED_MEASURES = (*PARTS, Counting.GROSS.column)

_KEYS = ", ".join(DRIVER_KEYS)
_BESIDE_APP = ", ".join(key for key in DRIVER_KEYS if key != "app")
_MOVED = "abs(resources.after_usd - resources.before_usd)"
# Models differ so much in price that a shift between them would pass for a change of price.
_IS_MODEL = "vendor in ('anthropic', 'openai') and usage_unit = 'tokens'"
# A row's part in one period: 0 if it lies outside, else compared or excluded.
_COMPARED = 1
_EXCLUDED = {"feed": 2, "charges": 3}
_SUMS = {
    "usd": (_COMPARED, "usd"),
    "gross": (_COMPARED, "gross"),
    "quantity": (_COMPARED, "coalesce(quantity, 0)"),
    "allowance": (_COMPARED, "allowance"),
    **{name: (_COMPARED, name) for name in COMPARED_MEASURES},
}
_IS_COMPARED = f"(before_part = {_COMPARED} or after_part = {_COMPARED})"
_FLAGS = {
    # In any measure, so that a server which a commitment pays for is still there when it is billed nothing.
    **{
        f"{side}_seen": f"max({side}_part > 0 and (has_gross or cost_usd != 0 or amortized_cost_usd != 0))"
        for side in ("before", "after")
    },
    "is_unmeasured": f"max({_IS_COMPARED} and lacks_quantity)",
    "is_estimated": f"max({_IS_COMPARED} and has_estimate)",
    "has_estimate": "max(has_estimate)",
}


class PeriodSums(NamedTuple):
    drivers: list[Row]
    """Each names the resource that changed most. Sums such as `before_whole_cost_usd` include what is excluded."""
    appeared: list[Row]
    """The largest resources with cost in one period only. Each feed's tax is ranked apart, as it may be awaited."""


def read_period_sums(
    reader: Reader,
    baseline: Window,
    window: Window,
    gaps: Sequence[Exclusion],
    filters: Mapping[str, str],
    most_appeared: int,
    measure: Counting,
    unsplit: Collection[tuple[str, str]] = (),
) -> PeriodSums:
    """Sum both periods by driver. Resources are ranked in the warehouse, since a bill can hold millions.

    With no `most_appeared`, they are not told apart at all, which is much quicker.
    `unsplit` has each source and vendor that lacks events on a day which is compared.
    """
    matches, parameters = filter_sql(reader.dialect, filters)
    resource = "resource_id" if most_appeared else f"case when {_IS_MODEL} then resource_id end"
    pieces = _pieces([baseline, window], gaps)
    conditions = [
        within("usage_date", Window(pieces[0].start, pieces[-1].end)),
        f"({within('usage_date', baseline)} or {within('usage_date', window)})",
        *matches,
    ]
    # Excluded cost is summed only when there is some, as there mostly is not.
    wanted = _SUMS | {f"excluded_{gap.extent}": (_EXCLUDED[gap.extent], "usd") for gap in gaps}
    sums = {
        f"{side}_{name}": f"sum(case when {side}_part = {part} then {amount} else 0 end)"
        for name, (part, amount) in wanted.items()
        for side in ("before", "after")
    }
    whole = {f"{side}_whole_{name}": (side, name) for side in ("before", "after") for name in COMPARED_MEASURES}
    if gaps:
        sums |= {key: f"sum(case when {side}_part > 0 then {name} else 0 end)" for key, (side, name) in whole.items()}
    figures = sums | _FLAGS
    gross = AMORTIZED_GROSS if measure in (Counting.AMORTIZED, Counting.UNDERLYING) else "gross_cost_usd"
    allowance = "0" if measure is Counting.GROSS else "allowance_usd"
    drivers_alone = f"select true as is_driver, {_KEYS}, model, resource_id, {', '.join(figures)} from resources"
    with_resources = f"""
        select
            true as is_driver, {_KEYS}, model,
            {reader.dialect.text_of_largest("resource_id", _MOVED)} as resource_id,
            {", ".join(f"{'sum' if name in sums else 'max'}({name}) as {name}" for name in figures)}
        from resources
        group by {_KEYS}, model
        union all
        select false as is_driver, {_KEYS}, model, resource_id, {", ".join(figures)}
        from resources
        where before_seen != after_seen and before_usd != after_usd
        qualify row_number() over (
            partition by case when charge_category = 'tax' then concat(source, ' ', vendor) end
            order by {_MOVED} desc, {", ".join(f"{key} nulls first" for key in (*DRIVER_KEYS, "resource_id"))}
        ) <= {most_appeared}
    """
    rows = reader.query(
        f"""
        with parts as (
            select
                {_BESIDE_APP}, {_app(reader.dialect, unsplit)} as _app, {resource} as _resource,
                {_part(reader.dialect, "before", baseline, gaps)} as before_part,
                {_part(reader.dialect, "after", window, gaps)} as after_part,
                sum({measure.column}) as usd, sum({gross}) as gross, sum(usage_amount) as quantity,
                sum({allowance}) as allowance,
                {", ".join(f"sum({name}) as {name}" for name in COMPARED_MEASURES)},
                max(absolute_gross_usd != 0) as has_gross,
                sum(case when cost_basis = 'estimated' then {measure.column} else 0 end) != 0 as has_estimate,
                max((absolute_gross_usd != 0 or {gross} != 0) and usage_amount is null) as lacks_quantity
            from {reader.table(DETAIL.name, *pieces, summed=True)}
            where {" and ".join(conditions)}
            group by {_KEYS}, _resource, before_part, after_part
        ),
        resources as (
            select
                {_BESIDE_APP}, _app as app, _resource as resource_id,
                case when {_IS_MODEL} then _resource end as model,
                {", ".join(f"{sql} as {name}" for name, sql in figures.items())}
            from parts
            group by {_BESIDE_APP}, _app, _resource
        )
        {with_resources if most_appeared else drivers_alone}
        """,
        **parameters,
    )
    if not gaps:
        rows = [row | {key: row[f"{side}_{name}"] for key, (side, name) in whole.items()} for row in rows]
    return PeriodSums([row for row in rows if row["is_driver"]], [row for row in rows if not row["is_driver"]])


def _app(dialect: Dialect, unsplit: Collection[tuple[str, str]]) -> str:
    """Null for a charge that may have lost its apps with the events, or each app's part would seem to fall."""
    if not unsplit:
        return "app"
    feeds = " or ".join(
        f"(source = {dialect.text(source)} and vendor = {dialect.text(vendor)})" for source, vendor in sorted(unsplit)
    )
    some, every = (
        f"{each}(case when app = '{UNATTRIBUTED}' then 1 else 0 end) over (partition by {_BESIDE_APP})"
        for each in ("max", "min")
    )
    return f"case when ({feeds}) and {some} > {every} then null else app end"


def _pieces(periods: Sequence[Window], gaps: Sequence[Exclusion]) -> list[Window]:
    """The periods, cut wherever one of them or a gap begins or ends, so that all days of a piece count alike."""
    runs = [run for gap in gaps for days in (gap.before, gap.after) for run in runs_of(days)]
    edges = sorted({edge for days in (*periods, *runs) for edge in (days.start, days.end)})
    return [Window(start, end) for start, end in pairwise(edges) if any(start in period for period in periods)]


def _part(dialect: Dialect, side: str, period: Window, gaps: Sequence[Exclusion]) -> str:
    cases = [f"when not ({within('usage_date', period)}) then 0"]
    for gap in gaps:
        rows = " and ".join(f"{name} = {dialect.text(value)}" for name, value in gap.where.items())
        part = _EXCLUDED[gap.extent]
        cases += [f"when {within('usage_date', days)} and {rows} then {part}" for days in runs_of(getattr(gap, side))]
    return f"case {' '.join(cases)} else {_COMPARED} end"
