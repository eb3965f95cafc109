"""The plain answer to what one period cost against another, and the steps between the two totals."""

from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import pairwise
from operator import itemgetter

import pytest

from billing_assets.analysis.change.fixed_charges import without_month_length
from billing_assets.analysis.change.period_sums import COMPARED_MEASURES
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SettingsError
from billing_assets.core.money import dollars, stored
from billing_assets.reports import explain, slices, top_drivers
from billing_assets.reports.measures import key_in
from tests.analysis.attribution.scenario import section
from tests.harness import SAMPLE_CLOCKS, Site

NOVEMBER, DECEMBER = (Window.month_of(date(2026, month, 1)) for month in (11, 12))


def by_default(site, measure=None, **filters):
    project = site.project
    with project.reader() as reader:
        window = explain.default_period(reader, project)
        return explain.build(reader, project, window, explain.default_baseline(window), filters, measure=measure)


@pytest.mark.slow
@pytest.mark.parametrize("clock", SAMPLE_CLOCKS)
class TestOnTheSample:
    @pytest.mark.parametrize("measure", Counting)
    def test_the_whole_totals_are_those_of_any_other_report_and_the_steps_join_them(self, sample, clock, measure):
        site = sample(clock)
        report, project = by_default(site, measure=measure), site.project
        with project.reader() as reader:
            before, after = (
                section(slices.build(reader, project, days), "total")[0][measure.column]
                for days in (explain.default_baseline(report.window), report.window)
            )
        [whole], (first, *steps, last) = section(report, "whole"), section(report, "steps")
        assert (whole["before_usd"], whole["after_usd"], whole["change_usd"]) == (before, after, after - before)
        assert all(dollars(amount) in report.headline[0] for amount in (before, after, after - before))
        assert whole["like_change_usd"] == section(report, "totals")[0]["change_usd"]
        assert (first["total_usd"], steps[-1]["total_usd"], last["total_usd"]) == (before, after, after)
        assert all(a["total_usd"] + b["change_usd"] == b["total_usd"] for a, b in pairwise([first, *steps]))

    @pytest.mark.parametrize("service", ["copilot", "plan"])
    def test_a_fee_that_stayed_the_same_is_no_change_of_any_kind(self, sample, clock, service):
        [total] = section(by_default(sample(clock), vendor="github", service=service), "totals")
        assert total["after_usd"] > 10
        assert [total[key] for key in ("change_usd", "volume_usd", "price_usd")] == [0, 0, 0]

    @pytest.mark.parametrize("measure", Counting)
    def test_top_drivers_give_each_service_the_change_that_explain_does(self, sample, clock, measure):
        project, change = sample(clock).project, key_in(measure, "change_usd")
        with project.reader() as reader:
            top = top_drivers.build(reader, project, project.history, limit=1000)
            why = explain.build(
                reader, project, top.window, Window.ending(top.window.start - DAY, 30), most=1000, measure=measure
            )
        target = itemgetter("vendor", "service", "env", "app")
        known = [row for row in section(top, "drivers") if row[change] is not None]
        assert {row[change] for row in known if row["service"] == "copilot"} == {0}
        for row in known:
            assert row[change] == sum(
                each["change_usd"] for each in section(why, "drivers") if target(each) == target(row)
            )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["most", "measure"])
def test_a_filter_is_never_taken_for_an_option(demo, name):
    with demo.project.reader() as reader, pytest.raises(SettingsError, match=f"`{name}` is no dimension"):
        explain.build(reader, demo.project, DECEMBER, NOVEMBER, {name: "billed"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("clock", "day", "first", "days"),
    [
        ("first", 1, DECEMBER.start, 31),
        # The sources have not delivered 1 to 3 January, and some of them are not yet late.
        ("first", 5, DECEMBER.start, 31),
        # Now they are all late, which waiting will not mend.
        ("first", 8, DECEMBER.end, 8),
        ("mid", None, DECEMBER.start, 17),
    ],
)
def test_last_month_stands_in_while_this_one_is_too_young_to_judge(sample, clock, day, first, days):
    site = Site(sample(clock).folder, datetime(2027, 1, day, 14, tzinfo=UTC) if day else SAMPLE_CLOCKS[clock])
    with site.project.reader() as reader:
        window = explain.default_period(reader, site.project)
    assert (window.start, len(window)) == (first, days)


@pytest.mark.slow
def test_sources_that_went_silent_lower_the_total_and_are_called_no_saving(demo):
    report = by_default(Site(demo.folder, SAMPLE_CLOCKS["last"]), vendor="anthropic")
    [whole] = section(report, "whole")
    assert whole["change_usd"] < 0 < whole["like_change_usd"]
    assert (whole["before_status"], whole["after_status"]) == ("complete", "incomplete")
    assert "incomplete for December 2026, so that difference is no saving" in report.headline[1]
    assert [step["kind"] for step in section(report, "steps") if (step["change_usd"] or 0) < 0] == ["missing"]


@pytest.mark.slow
def test_like_for_like_on_a_few_fees_does_not_pass_for_a_flat_bill(sample):
    folder = sample("first").folder
    report = by_default(Site(folder, datetime(2027, 1, 10, 14, tzinfo=UTC)))
    [whole] = section(report, "whole")
    assert whole["like_change_usd"] == 0
    rests = f"That rests on only {dollars(whole['like_before_usd'])} of the {dollars(whole['before_usd'])}."
    assert report.headline[-1].endswith(rests)
    assert report.sections[0].empty == "Nothing changed in the part that can be compared."
    assert "rests on" not in by_default(sample("first")).headline[-1]


@pytest.mark.slow
def test_a_period_before_the_history_is_unknown_rather_than_free(demo):
    project = demo.project
    window = Window(project.history.start, NOVEMBER.start)
    with project.reader() as reader:
        report = explain.build(reader, project, window, explain.default_baseline(window))
    [whole] = section(report, "whole")
    assert (whole["before_usd"], whole["change_usd"], whole["status"]) == (None, None, "incomplete")
    assert section(report, "steps") == []


def changes(amounts, category, days=15):
    """Like for like, over the first days of December and November, for one charge's part in each app."""
    charge = dict.fromkeys(("source", "vendor", "service", "sku"), "x") | {"charge_category": category}
    items = [
        charge
        | {
            f"{side}_{name}": stored(Decimal(str(amount)))
            for side, amount in zip(("before", "after"), pair, strict=True)
            for name in ("usd", "gross", "quantity", "allowance", *COMPARED_MEASURES)
        }
        for pair in amounts
    ]
    periods = (Window.inclusive(month.start, month.start.replace(day=days)) for month in (NOVEMBER, DECEMBER))
    return [round(float(row["after_usd"] - row["before_usd"]), 2) for row in without_month_length(items, [], *periods)]


@pytest.mark.parametrize(
    ("amounts", "category", "expected"),
    [
        pytest.param([(95 * 15 / 30, 95 * 15 / 31)], "usage", [0], id="by the calendar month"),
        pytest.param([(95 * 15 / 30, 76 * 15 / 31)], "usage", [-10.73], id="a seat fewer"),
        pytest.param([(100, 97)], "fee", [-3], id="a real fall of about as much"),
        pytest.param([(25 * (9 / 31 + 6 / 30), 25 * (9 / 30 + 6 / 31))], "fee", [0], id="renewing on the 10th"),
        pytest.param([(15.5, 20), (15.5, 10)], "fee", [5, -5], id="a split that moved"),
        pytest.param([(31, 30), (10, 20)], "usage", [0, 10], id="beside one that grew"),
    ],
)
def test_only_a_charge_that_stayed_the_same_is_held_level(amounts, category, expected):
    assert changes(amounts, category) == expected
