"""A message that is read at a glance: one figure, and short lists under headings. Plain text throughout."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Item:
    label: str
    figure: str = ""
    remark: str = ""
    """What the figure rests on, or how far it can be trusted."""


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
        lines = [_line(item) for item in self.lead]
        for part in self.parts:
            lines += ["", part.title, *(f"- {_line(item)}" for item in part.items)]
        return (*lines, "", self.footnote)


def _line(item: Item) -> str:
    return ": ".join(filter(None, [item.label, item.figure])) + (f" ({item.remark})" if item.remark else "")
