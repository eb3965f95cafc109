from datetime import UTC, datetime

import httpx
import pytest

from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.demo.resend import volume_row
from tests.vendors.api.network import SETTINGS, costing, day, days, payloads, stated

KEPT = days((6, 21), (7, 20))


def test_only_counts_of_sent_mail_are_asked_for_and_kept(network):
    extra = {"received": 100, "to": "someone@example.org"}
    network.add("resend", rows=lambda when: [costing("resend", 1)[0] | extra])
    rows = payloads(network.fetch(KEPT))
    assert {each.url.path for each in network.requests()} == {"/emails/metrics", "/usage"}
    assert network.requests("/metrics")[0].url.params["metrics"] == "sent"
    assert sum(each["sent"] for each in rows) == 3000 and "@" not in str(rows)


def test_a_single_day_knows_how_much_of_its_cycle_went_before(network):
    network.add("resend", anchor=1)
    [row] = payloads(network.fetch(days((7, 11), (7, 11))))
    assert (row["_cycle_start"], row["_cycle_days"], row["_sent_earlier"]) == ("2026-07-01", 31, 1000)


def test_restating_one_day_restates_the_stored_days_after_it(network):
    api = network.add("resend", anchor=1)
    network.fetch(days((7, 1), (7, 5)))
    api.rows = lambda when: costing("resend", 9 if when == day(7, 2) else 1)
    assert [each["_sent_earlier"] for each in payloads(network.fetch(days((7, 2), (7, 2))))] == [
        0,
        100,
        1000,
        1100,
        1200,
    ]


def test_a_cycle_that_outlasts_retention_keeps_its_count(network):
    network.add("resend", anchor=1)
    network.fetch(KEPT)
    network.site.now = datetime(2026, 8, 10, tzinfo=UTC)
    assert payloads(network.fetch(days((7, 31), (7, 31))))[-1]["_sent_earlier"] == 3000


@pytest.mark.parametrize("echoes_the_move", [True, False])
def test_days_that_resend_silently_cuts_off_are_not_overwritten(network, echoes_the_move):
    api = network.add("resend", echoes_the_move=echoes_the_move)
    network.fetch(KEPT)
    api.kept_days = 10
    assert set(stated(network.fetch(KEPT))) == set(days((7, 11), (7, 20)))


def test_a_plan_that_keeps_more_than_thirty_days_gives_them_all(network):
    network.add("resend", rows=lambda when: costing("resend", 1) if when >= day(6, 1) else [], kept_days=200)
    assert network.site.ingest() == {}
    assert len(network.site.query("select distinct usage_date from ops.load_ledger")) == len(days((6, 1), (7, 20)))


@pytest.mark.parametrize("echoes_the_move", [True, False])
def test_days_past_its_history_are_unknown_and_the_run_says_so(network, echoes_the_move):
    network.add("resend", echoes_the_move=echoes_the_move)
    delivery = network.fetch(days((6, 1), (7, 20)))
    assert set(stated(delivery)) == set(KEPT)
    assert "20 earlier days stay unknown" in delivery.notes[0]


@pytest.mark.parametrize("kept_days", [31, 40])
def test_an_oldest_day_that_is_cut_in_two_keeps_its_count(network, kept_days):
    api = network.add("resend", kept_days=60, echoes_the_move=False)
    network.fetch(days((6, 1), (7, 20)))
    oldest = Window.ending(day(7, 20), kept_days).start
    api.kept_days, api.rows = kept_days, lambda when: costing("resend", "0.5" if when == oldest else 1)
    assert {each["sent"] for each in payloads(network.fetch(days((6, 1), (7, 20))))} == {100}


def test_totals_without_days_are_refused(network):
    network.add("resend")
    network.rewrite("/metrics", lambda document: document.pop("data"))
    with pytest.raises(SourceError, match="no rows by day"):
        network.fetch(KEPT)


@pytest.mark.parametrize(("setting", "start", "notes"), [("", "2026-07-01", 1), ("cycle_day = 5", "2026-07-05", 0)])
def test_without_the_quota_call_the_cycle_is_the_configured_one_or_an_admitted_guess(network, setting, start, notes):
    network.add("resend", settings=f"{SETTINGS['resend']}\n{setting}")
    network.interfere = lambda request, honest: httpx.Response(403) if request.url.path == "/usage" else honest
    delivery = network.fetch(days((7, 10), (7, 10)))
    assert (payloads(delivery)[0]["_cycle_start"], len(delivery.notes)) == (start, notes)


def test_its_own_figure_is_the_running_cycles_count(network):
    network.add("resend", anchor=11)
    [figure] = network.call("vendor_figures", KEPT)
    assert (figure.period, figure.measure, figure.amount) == (days((7, 11), (8, 10)), "quantity", 1000)


@pytest.mark.parametrize("lists_other_mail", [True, False])
def test_broadcasts_are_told_apart_whether_or_not_their_reply_lists_other_mail(network, lists_other_mail):
    network.add("resend", anchor=1, rows=lambda when: [volume_row("a.test", 40), volume_row("a.test", 60, "News")])

    def only_broadcasts(document):
        document["data"] = [row for row in document["data"] if "broadcast_id" in row] or document["data"]

    if not lists_other_mail:
        network.rewrite("/metrics", only_broadcasts)
    delivery = network.fetch(days((7, 11), (7, 11)))
    [row] = payloads(delivery)
    assert (row["sent"], row["_broadcast"], row["_sent_earlier"]) == (100, 60, 400)
    assert "bill by contact" in delivery.notes[0]
    assert network.fetch(days((7, 11), (7, 11))).notes == []


def test_a_cycle_that_began_before_its_history_is_judged_by_its_other_days(network):
    network.add("resend", anchor=9)
    [row] = payloads(network.fetch(days((7, 1), (7, 1))))
    assert row["_sent_earlier"] == 100 * len(days((6, 9), (6, 30)))
