"""The links to other pages, which keep the dates and the measure wherever a page takes them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from billing_assets.web.pages.catalog import GROUPS, PAGES, Page
from billing_assets.web.questions import link


class Entry(NamedTuple):
    title: str
    href: str
    is_current: bool


class Navigation(NamedTuple):
    groups: list[Entry]
    pages: list[Entry]
    """Those of the current group."""


def navigation(current: Page | None = None, asked: Mapping[str, Any] | None = None) -> Navigation:
    members = {group: [page for page in PAGES if page.group == group and page.is_listed] for group in GROUPS}
    here, path = (current.group, current.path) if current else ("", "")
    return Navigation(
        [Entry(group, _href(pages[0], asked or {}), group == here) for group, pages in members.items() if pages],
        [
            Entry(page.title, _href(page, asked or {}), f"{path}/".startswith(f"{page.path}/"))
            for page in members.get(here, ())
        ],
    )


def link_to(asked: Mapping[str, Any], path: str, **instead: Any) -> str:
    [page] = (each for each in PAGES if each.path == path)
    return _href(page, {**asked, **instead})


def _href(page: Page, asked: Mapping[str, Any]) -> str:
    measure = asked.get("measure")
    dates = {name: asked.get(name) for name in page.dates}
    return link(page.path, dates, {"measure": measure if measure in page.measures else None})
