"""A margin whose invoices, bills or exports have gaps says so, and proves no loss or gain by them."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from billing_assets.core.days import DAY, Window
from tests.analysis.attribution.scenario import SOURCES, charge, costs_csv, event, jsonl, june, section
from tests.harness import Site
from tests.reports.test_margin import FILES, figures, invoice, report
from tests.web.serving import serving

BILLS = """vendor,date,amount,service,period_start,period_end
mongodb,2026-06-02,1500,Atlas,2026-05-01,2026-05-31
mongodb,2026-07-02,1500,Atlas,2026-06-01,2026-06-30
vanta,2026-07-02,900,Audit,2026-06-01,2026-06-30
"""


@pytest.fixture(scope="module")
def patchy(tmp_path_factory):
    """On 5 August, July's bills are not in the sheet, and the export for Europe ends with July."""
    site = Site(tmp_path_factory.mktemp("patchy"), datetime(2026, 8, 5, 12, tzinfo=UTC))
    site.configure(f'{SOURCES}{FILES}[sources.sheet]\npath = "bills.csv"\n[margin]\noverhead.vendor = "vanta"\n')
    days, merchants = range(1, 66), ("paused", "credited", "inclusive", "doubled")
    site.write("costs/a.csv", costs_csv([charge(day, 40) for day in days]))
    site.write("events/a.jsonl", jsonl(event(day, "order", merchant_id=each) for day in days for each in merchants))
    site.write("bills.csv", BILLS)
    periods = {
        "paused": [(1, 35), (56, 86)],
        "doubled": [(1, 46), (1, 46), (1, 46), (56, 86)],
        "inclusive": [(-16, 14), (15, 44), (45, 75)],
        "credited": [(1, 31)],
    }
    rows = [invoice(f"{m}{n}", m, 30, *period) for m in periods for n, period in enumerate(periods[m])]
    site.write("revenue/us.jsonl", jsonl([*rows, invoice("note", "credited", -10, 40), invoice("x", "x", 9, 62, 93)]))
    renewed = [
        invoice(f"eu{n}-{start}", f"eu{n}", 31, start, end) for n in range(3) for start, end in ((1, 31), (31, 62))
    ]
    site.write("revenue/eu.jsonl", jsonl(renewed))
    site.load()
    return site


JULY = Window.month_of(june(31))


@pytest.mark.slow
def test_a_hole_between_invoices_or_a_credit_note_alone_is_no_proven_loss(patchy):
    found = report(patchy, JULY)
    rows = figures(found.sections[0].rows, "2026-07")
    assert rows["credited"] == (-10, 310, None, "no revenue")
    standings = [rows[name][3] for name in ("paused", "doubled", "inclusive")]
    assert standings == ["partly invoiced", "partly invoiced", "loses money"]
    assert section(found, "months")[0]["revenue_usd"] == sum(each[0] or 0 for each in rows.values())


@pytest.mark.slow
def test_an_awaited_bill_is_named_beside_the_margin_and_an_overdue_one_makes_it_incomplete(patchy, monkeypatch):
    def months():
        found = report(patchy, Window(june(1), JULY.end))
        return [(row["awaited_cost_usd"], row["status"]) for row in section(found, "months")], str(found.notes)

    rows, notes = months()
    assert rows == [(1500, "unfinished"), (0, "complete")]
    assert "too high by about $1,500.00, which is awaited from mongodb and" in notes
    assert section(report(patchy, Window(june(31), june(41))), "months")[0]["awaited_cost_usd"] == Decimal("483.87")
    with serving(patchy) as client:
        page = client.get("/margin?month=2026-07").text
    assert "Too high by about <b>$1,500" in page
    monkeypatch.setattr(patchy, "now", patchy.now + 12 * DAY)
    rows, notes = months()
    assert rows == [(1500, "incomplete"), (0, "complete")]
    assert "Incomplete: mongodb: a bill was due about 2026-08-02." in notes


@pytest.mark.slow
def test_the_report_names_an_export_that_has_stopped_beside_another(patchy):
    found = report(patchy, Window(JULY.end, june(67)))
    [august] = section(found, "months")
    assert (august["margin_usd"], august["status"]) == (None, "incomplete")
    assert "unknown for 2026-08-01 to 2026-08-04: revenue/eu.jsonl has no invoice after" in str(found.notes)
