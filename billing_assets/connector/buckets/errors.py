"""The failure that a fresh listing cures."""

from billing_assets.core.errors import BillingError


class ObjectReplacedError(BillingError):
    """An object is no longer the one that was listed. Not a SourceError, which readers would blame on the file."""
