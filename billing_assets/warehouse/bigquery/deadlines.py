"""How long BigQuery may take. The client's own timeouts start again with every byte, and its waits have none."""

from functools import partial
from typing import TYPE_CHECKING, Any

from billing_assets.core.deadline import DeadlineError, call_within

if TYPE_CHECKING:
    import requests
    from google.cloud import bigquery

REQUEST_SECONDS = 120
JOB_SECONDS = 30 * 60
# dbt makes its own clients, some of whose calls have no timeout at all, so its whole process is limited.
DBT_SECONDS = 2 * JOB_SECONDS
# An upload goes in requests of up to 100 MB.
_SLOWEST_UPLOAD_BYTES_A_SECOND = 250_000


def limit_requests(client: "bigquery.Client") -> None:
    """Give each of the client's requests a deadline. Uploads, pages of rows and token refreshes all pass here."""
    # Set on the session because dagster-gcp, which also makes clients, takes none of ours.
    client._http.request = partial(_request, client._http)


def _request(session: "requests.Session", method: str, url: str, **options: Any) -> "requests.Response":
    from requests import Timeout

    seconds = REQUEST_SECONDS + len(options.get("data") or "") // _SLOWEST_UPLOAD_BYTES_A_SECOND
    options["timeout"] = seconds
    try:
        return call_within(seconds, lambda: type(session).request(session, method, url, **options))
    except DeadlineError as error:
        # The client knows this error, and tries again where that is safe.
        raise Timeout(str(error)) from None
