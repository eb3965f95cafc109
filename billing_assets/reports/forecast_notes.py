"""What a forecast assumes, in words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.analysis.forecast.incidents import assumption, began_on, is_assumed, lasting_incidents
from billing_assets.analysis.forecast.reading import Basis
from billing_assets.analysis.forecast.vendor import VendorForecast
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.core.notes import Assumption


def _without_incidents(
    basis: Basis, vendors: Mapping[str, VendorForecast], incidents: Sequence[Incident], months: Sequence[Window]
) -> Iterator[tuple[str, list[Incident], VendorForecast]]:
    """Each vendor whose forecast takes open incidents to go on, with its forecast if they end now."""
    for name, vendor in vendors.items():
        if found := lasting_incidents(incidents, vendor.as_of).get(name):
            calm, month = basis.vendor(name, vendor.as_of, began_on(found)), months[-1]
            forecasts = (each.forecast(Counting.UNDERLYING, month) for each in (vendor, calm))
            if is_assumed(found, month & Window(vendor.as_of, month.end), *forecasts):
                yield name, found, calm


def incident_notes(
    basis: Basis,
    vendors: Mapping[str, VendorForecast],
    incidents: Sequence[Incident],
    months: Sequence[Window],
    measures: Sequence[Counting],
) -> Iterator[str]:
    period = "this month" if len(months) == 1 else f"these {len(months)} months"
    for name, found, calm in _without_incidents(basis, vendors, incidents, months):
        own = [_sum([calm], measure, months) for measure in measures]
        total = [_sum({**vendors, name: calm}.values(), measure, months) for measure in measures]
        in_all = f", and all vendors to {_figures(total, measures)}" if len(vendors) > 1 else ""
        yield Assumption(
            f"The forecast for {name} assumes that {assumption(found)}. "
            f"Without that, {name} comes to {_figures(own, measures)} for {period}{in_all}."
        )


def credit_notes(vendors: Mapping[str, VendorForecast], months: Sequence[Window]) -> Iterator[str]:
    """Why billed and underlying cost part ways, or meet again."""
    for name, vendor in vendors.items():
        if vendor.stop and vendor.stop.last_day >= months[0].start:
            rest = "" if vendor.paying else ", and no more are expected"
            yield f"{name}'s promotional credits stopped after {vendor.stop.last_day}{rest}."
        if vendor.is_assumed:
            if vendor.has_source and any(each.can_pay(vendor.as_of) for each in vendor.paying):
                yield f"{name}'s bills show no credits, so its billed cost is before what its grant pays."
            continue
        if not vendor.is_on_credit:
            for grant in (each.grant for each in vendor.paying if each.grant.since < months[-1].end):
                yield (
                    f"{name}'s billed forecast assumes that the grant `{grant.name}` pays for all usage from "
                    f"{grant.since} while it lasts, and its high end that it pays for none."
                )
            continue
        if vendor.has_unknown_grant:
            yield (
                f"{name} is on promotional credits from a grant that is not under [[credits]]. The billed forecast "
                "assumes that they last, and its high end that they stop today."
            )
            continue
        if any(feed.credit_use.is_in_doubt for feed in vendor.feeds):
            yield (
                f"{name}'s credits are behind its usage. They may be late, leave some of it uncovered or have stopped, "
                "and the billed range holds all three."
            )
        open_grants = [each for each in vendor.balances.grants if not each.used_up_on]
        ends = [vendor.runway.likely.runs_out_on.get(each.grant.name, each.grant.days.last) for each in open_grants]
        end = max(ends, default=vendor.balances.last_drawn_on)
        until = f"through {end}" if end < months[-1].end else "throughout"
        doubt = any(each.unloaded or each.overdue_days for each in open_grants)
        yield f"{name}'s billed forecast counts promotional credits {until}." + (
            " Their balance is incomplete, so they may end sooner: see `billing report credits`." if doubt else ""
        )


def prepayment_notes(vendors: Mapping[str, VendorForecast], months: Sequence[Window]) -> Iterator[str]:
    def differs(vendor: VendorForecast) -> bool:
        billed, amortized = (_sum([vendor], measure, months) for measure in (Counting.BILLED, Counting.AMORTIZED))
        return dollars(billed) != dollars(amortized)

    if names := [name for name, vendor in vendors.items() if differs(vendor)]:
        yield f"Amortization, which spreads prepayments, makes the measures differ for {', '.join(names)}."


def _sum(vendors: Iterable[VendorForecast], measure: Counting, months: Sequence[Window]) -> Decimal:
    forecasts = [vendor.forecast(measure, month) for vendor in vendors for month in months]
    return sum((each.outlook.likely if each.outlook else each.month_to_date or ZERO for each in forecasts), ZERO)


def _figures(amounts: Sequence[Decimal], measures: Sequence[Counting]) -> str:
    if len({dollars(amount) for amount in amounts}) == 1:
        return dollars(amounts[0])
    return " or ".join(f"{dollars(amount)} {measure}" for amount, measure in zip(amounts, measures, strict=True))
