"""Failures that people are shown as a sentence, without a traceback."""


class BillingError(Exception):
    """The message names the cause and, where there is one, the fix. It never holds a secret."""


class SettingsError(BillingError):
    """Wrong settings or usage."""


class NotFoundError(SettingsError):
    """What was asked for by its id does not exist."""


class DatesError(SettingsError):
    """The days that were asked for are no period that is tracked."""


class UnknownValueError(SettingsError):
    """A filter names a value that has never existed."""

    def __init__(self, message: str, dimension: str = "", closest: str | None = None) -> None:
        super().__init__(message)
        self.dimension = dimension
        self.closest = closest


class SourceError(BillingError):
    """A source could not deliver its whole window."""


class WarehouseError(BillingError):
    """The warehouse is unreachable, busy, full or refused a statement."""


class NothingBuiltError(WarehouseError):
    """There is nothing to read yet."""

    def __init__(self, message: str = "The warehouse holds no results yet. Run `billing run` first.") -> None:
        super().__init__(message)


class BuildError(BillingError):
    """A dbt model or one of its blocking tests failed."""


class ExtensionError(BillingError):
    """The user's own code, named under [extensions], cannot be loaded or failed."""
