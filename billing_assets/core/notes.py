"""The kinds of note that a page, a message or an assistant treats apart. Each is text to everything else."""

from typing import Self


class Note(str):
    LABEL = ""

    @classmethod
    def saying(cls, text: str) -> Self:
        return cls(f"{cls.LABEL}: {text}")


class Caution(Note):
    """Figures would mislead without it."""


class Incomplete(Caution):
    LABEL = "Incomplete"


class Unfinished(Caution):
    LABEL = "Unfinished"


class NotIncluded(Note):
    LABEL = "Not included"


class NotSettled(Note):
    LABEL = "Not settled"


class Difference(Note):
    """Why billed cost differs from the other measures."""


class MonthlyCredits(Note):
    """That a vendor books credits by the month, so the billed cost of some of its days is not what they cost."""


class Assumption(Note):
    """That open incidents go on, in a forecast."""


class NoCost(Caution):
    """A unit metric whose filter has matched nothing."""


class CacheAdvice(Note):
    """A model whose prompt cache does not pay."""


class SuggestedRules(Note):
    """TOML, to paste into the settings."""


class MonthRemark(Note):
    """On one month's figures. It begins with the month and a colon."""
