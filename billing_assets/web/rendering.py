"""The templates. Everything that they print is escaped."""

from decimal import Decimal
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from billing_assets.core.days import Window, show_day
from billing_assets.core.money import dollars
from billing_assets.core.notes import Difference, Incomplete, NotIncluded
from billing_assets.core.sizes import show_bytes
from billing_assets.reports.comparison import period_name
from billing_assets.reports.measures import for_people, is_estimate
from billing_assets.web import waterfall
from billing_assets.web.cells import cell, in_order, tone
from billing_assets.web.questions import link

STATIC = Path(__file__).with_name("static")
PLOTLY_PATH = f"/plotly-{version('plotly')}.js"


def show_days(window: Window) -> str:
    start = show_day(window.start) + (f" {window.start.year}" if window.start.year != window.last.year else "")
    return f"{start + ' – ' if len(window) > 1 else ''}{show_day(window.last)} {window.last.year}"


def headline(amount: Decimal | None, *, signed: bool = False) -> str:
    """An amount for a headline. A large one is shown without cents."""
    if amount is None or abs(amount) < 100:
        return dollars(amount, signed=signed)
    return dollars(amount.to_integral_value(), signed=signed).removesuffix(".00")


def _width(part: Decimal | None, whole: Decimal) -> str:
    return f"{part / whole:.1%}" if part and part > 0 and whole > 0 else "0"


def _with_code(text: str) -> Markup:
    """Show the `backticked` commands in one of our messages as code."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in parts)


_templates = Environment(
    loader=FileSystemLoader([Path(__file__).with_name("templates"), STATIC]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(
    plotly_path=PLOTLY_PATH,
    link=link,
    cell=cell,
    is_estimate=is_estimate,
)
_templates.filters.update(
    dollars=dollars,
    change=partial(dollars, signed=True),
    headline=headline,
    bytes=show_bytes,
    day=show_day,
    full_day=lambda day: f"{show_day(day)} {day.year}",
    days=show_days,
    moment=lambda moment: f"{show_day(moment)} {moment:%Y, %H:%M} UTC",
    width=_width,
    tone=tone,
    in_order=in_order,
    waterfall=waterfall.steps,
    period=period_name,
    for_people=for_people,
    with_code=_with_code,
)
_templates.tests.update(
    gap=lambda note: isinstance(note, Incomplete),
    not_included=lambda note: isinstance(note, NotIncluded),
    difference=lambda note: isinstance(note, Difference),
)


def render(template: str, **context: Any) -> str:
    return _templates.get_template(template).render(context)
