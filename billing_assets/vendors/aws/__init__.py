"""AWS: the legacy Cost and Usage Report, CUR 2.0, or its FOCUS export."""

from billing_assets.vendors.aws.columns import LAYOUT, ROWS
from billing_assets.vendors.focus.cloud import CloudSource


class Aws(CloudSource):
    type = "aws"
    vendor = "aws"
    raw_tables = (ROWS,)
    layout = LAYOUT


SOURCE = Aws
