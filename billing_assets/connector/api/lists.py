"""The two kinds of paged list that Anthropic's and OpenAI's APIs both have: reports, and names by id."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from billing_assets.connector.api.replies import RefusedError, Shape

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient


class Page(Shape):
    has_more: bool
    next_page: str | None = None


PageT = TypeVar("PageT", bound=Page)


def report_pages(client: "ApiClient", path: str, shape: type[PageT], query: Mapping[str, Any]) -> Iterator[PageT]:
    return client.pages(
        lambda cursor: client.get(path, shape, {**query, "page": cursor}), lambda page: (page.has_more, page.next_page)
    )


class _Named(Shape):
    id: str
    name: str | None = None


class _NamesPage(Shape):
    data: list[_Named]
    has_more: bool | None = None
    last_id: str | None = None


@dataclass
class Names:
    """Names by id. Each keeps the last one seen, so that cost does not move when a list loses it or is denied."""

    kind: str
    known: dict[str, str]
    notes: list[str] = field(default_factory=list)

    def read(self, client: "ApiClient", path: str, query: Mapping[str, Any], cursor_key: str) -> None:
        pages = client.pages(
            lambda cursor: client.get(path, _NamesPage, {**query, cursor_key: cursor}),
            lambda page: (bool(page.has_more), page.last_id),
        )
        try:
            self.known = self.known | {each.id: each.name for page in pages for each in page.data if each.name}
        except RefusedError as error:  # a key may read cost and nothing else
            self.notes = [f"{self.kind} not seen before go by their id: {error}"]

    def of(self, key: str | None) -> str | None:
        return key and self.known.get(key, key)
