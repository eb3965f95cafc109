"""`[margin]`."""

from billing_assets.config.section import Section


class MarginSettings(Section):
    pass
