"""What every query that we send to BigQuery carries, from Python and from dbt alike."""

from billing_assets.config.warehouse import WarehouseSettings

# dbt_project.yml sets the same label through its query comment.
QUERY_LABELS = {"app": "billing-assets"}


def explain_byte_cap(message: str, settings: WarehouseSettings) -> str:
    if "bytesBilledLimitExceeded" not in message and "limit for bytes billed" not in message:
        return message
    return (
        f"a query would read more than `warehouse.maximum_bytes_billed` ({settings.maximum_bytes_billed:,}) "
        f"and was not billed. Raise that setting, or run fewer days at a time. {message}"
    )
