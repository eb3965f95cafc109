"""`[savings]`."""

from billing_assets.config.section import Section


class SavingsSettings(Section):
    pass
