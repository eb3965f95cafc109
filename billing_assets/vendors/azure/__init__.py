"""Azure: Cost Management's exports, as FOCUS or as the cost details of an EA or MCA."""

from billing_assets.vendors.azure.columns import LAYOUT, ROWS
from billing_assets.vendors.focus.cloud import CloudSource


class Azure(CloudSource):
    type = "azure"
    vendor = "azure"
    raw_tables = (ROWS,)
    layout = LAYOUT
    writes_month_first = True
    leaves_out = ("tax", "credits", "support")


SOURCE = Azure
