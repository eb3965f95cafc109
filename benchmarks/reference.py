"""Billing files and API schemas written by others. They live beside the checkout, not in it."""

import os
from pathlib import Path

REFERENCE = Path(os.environ.get("BILLING_REFERENCE_DATA") or Path(__file__).parents[2] / "shared")
