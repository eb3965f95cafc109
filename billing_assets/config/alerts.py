"""The `[alerts]` table."""

from billing_assets.config.section import Section


class AlertSettings(Section):
    public_url: str | None = None
