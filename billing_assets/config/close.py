"""`[close]`."""

from billing_assets.config.section import Section


class CloseSettings(Section):
    pass
