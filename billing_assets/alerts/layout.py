"""A message that is read at a glance: one figure, and short lists under headings. Plain text throughout."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Item:
    label: str
    figure: str = ""
    remark: str = ""
    """What the figure rests on, or how far it can be trusted."""
    page: str | None = None
    """The dashboard path that explains it."""

    def link(self, public_url: str | None) -> str | None:
        return f"{public_url}{self.page}" if public_url and self.page else None


@dataclass(frozen=True)
class Part:
    heading: str
    items: tuple[Item, ...]
    more: int = 0
    """How many items there was no room for."""
    is_warning: bool = False

    @property
    def title(self) -> str:
        return f"{self.heading} ({len(self.items)} of {len(self.items) + self.more})" if self.more else self.heading


@dataclass(frozen=True)
class Layout:
    heading: str
    lead: tuple[Item, ...]
    """The first is shown largest."""
    parts: tuple[Part, ...]
    footnote: str

    @property
    def lines(self) -> tuple[str, ...]:
        """All but the heading, as text."""
        return self.linked_lines(None)

    def linked_lines(self, public_url: str | None) -> tuple[str, ...]:
        lines = [_line(item, public_url) for item in self.lead]
        for part in self.parts:
            lines += ["", part.title, *(f"- {_line(item, public_url)}" for item in part.items)]
        return (*lines, "", self.footnote)


def _line(item: Item, public_url: str | None) -> str:
    said = ": ".join(filter(None, [item.label, item.figure]))
    return " ".join(filter(None, [said, item.remark and f"({item.remark})", item.link(public_url)]))
