"""Datadog and Twilio want two secrets. Neither is ever shown or kept, nor the two as Basic authentication."""

import logging

import httpx
import pytest

from billing_assets.core.errors import SourceError
from billing_assets.pipeline.run_log import describe
from tests.vendors.api.network import BASIC, KEY, TOKEN, days, payloads

DAY = days((7, 1), (7, 1))
SENT = {"datadog": (TOKEN, KEY), "twilio": (TOKEN, KEY, BASIC)}

pytestmark = pytest.mark.parametrize("vendor", SENT)


def shown(vendor, text):
    return [secret for secret in SENT[vendor] if secret in text]


def test_secrets_that_a_good_reply_repeats_are_neither_stored_nor_archived(network, vendor):
    network.add(vendor)
    network.configure('landing_zone = "landing"')

    def echo(document):
        for row in document.get("usage_records") or [each["attributes"] for each in document["data"]]:
            row["org_name"] = " ".join(SENT[vendor])

    network.rewrite("", echo)
    [row, *_] = payloads(network.fetch(DAY))
    archive = "".join(file.read_text() for file in (network.site.folder / "landing").rglob("*.json"))
    assert "[VENDOR_TOKEN] [ALSO]" in row["org_name"] and "[ALSO]" in archive
    assert not shown(vendor, f"{row} {archive}")


def test_secrets_that_an_error_repeats_are_in_no_message_or_log(network, vendor, caplog):
    caplog.set_level(logging.DEBUG)
    network.add(vendor)
    network.interfere = lambda request, honest: httpx.Response(500, json={"errors": [" ".join(SENT[vendor])]})
    with pytest.raises(SourceError, match=r"\[ALSO\]") as caught:
        network.fetch(DAY)
    assert not shown(vendor, f"{caught.value} {caplog.text}")


def test_the_run_log_blanks_them_out_of_any_error(network, vendor):
    network.add(vendor)
    assert not shown(vendor, describe(RuntimeError(" ".join(SENT[vendor])), network.site.project))


@pytest.mark.parametrize(("value", "said"), [("", "ALSO is not set"), (f"{KEY} x", "ALSO holds a space")])
def test_an_unusable_second_secret_is_named_and_nothing_is_sent(network, vendor, value, said):
    network.add(vendor)
    network.site.environ["ALSO"] = value
    with pytest.raises(SourceError, match=said):
        network.call("probe")
    assert network.requests() == []
