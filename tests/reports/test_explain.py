import json
from datetime import date
from decimal import Decimal

import pytest

from billing_assets.analysis.change import drivers
from billing_assets.analysis.change.comparable import exclusions
from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.cli.options import chosen_filters
from billing_assets.core.days import Window, midnight
from billing_assets.core.errors import SettingsError
from billing_assets.reports import explain
from billing_assets.reports.periods import chosen_periods
from tests.analysis.attribution.scenario import charge, costs_csv, june, section, toml
from tests.harness import Site


def days(first, last):
    return Window.inclusive(june(first), june(last))


BEFORE, AFTER = days(1, 3), days(31, 33)
CHARGES = [
    *(charge(day, 10, "Steady") for day in (1, 2, 3, 31, 32, 33)),
    charge(1, 100, "Compute", quantity=100, resource="old"),
    charge(31, 180, "Compute", quantity=150, resource="fresh"),
    charge(2, 10, "Thirds", quantity=3),
    charge(32, 10, "Thirds", quantity=4),
    charge(32, 40, "GPU", quantity=2, resource="gpu-1"),
    charge(2, 25, "Support", category="Purchase"),
    charge(1, 11, "Invoice", category="Tax"),
    charge(33, -5, "Compute", category="Credit"),
]
AZURE_UNTIL_1_JULY = [
    charge(day, 1000 + day, "Database", provider="Microsoft", account="other", quantity=1) for day in (1, 2, 3, 31)
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    rule = {"name": "gpu", "match": {"service": "GPU"}, "set": {"env": "dev", "app": "o'brien"}}
    site = Site(tmp_path_factory.mktemp("explain"))
    site.configure("start_date = 2026-06-01\n[sources.focus]\npath = 'costs/*.csv'\n" + toml("rules", rule))
    site.write("costs/aws.csv", costs_csv(CHARGES))
    site.write("costs/azure.csv", costs_csv(AZURE_UNTIL_1_JULY))
    site.load()
    return site


def explained(site, key, window=AFTER, baseline=BEFORE, most=20, measure=None, **filters):
    with site.project.reader() as reader:
        return section(explain.build(reader, site.project, window, baseline, filters, most=most, measure=measure), key)


def picked(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.mark.slow
class TestOnABuiltBill:
    def test_drivers_are_ranked_with_price_apart_from_volume(self, built):
        rows = explained(built, "drivers", vendor="AWS", measure="billed")
        assert picked(rows, "service", "kind", "change_usd", "volume_usd", "price_usd", "other_usd") == [
            ("Compute", "changed", 80, 50, 30, 0),
            ("GPU", "new", 40, 40, 0, 0),
            ("Support", "vanished", -25, 0, 0, -25),
            ("Compute", "new", -5, 0, 0, -5),
            ("Thirds", "changed", 0, Decimal("3.333333333"), Decimal("-3.333333333"), 0),
            ("1 more", "rest", 0, 0, 0, 0),
        ]

    @pytest.mark.parametrize("most", [1, 3, 20])
    @pytest.mark.parametrize(("measure", "after"), [("billed", 255), ("underlying", 260)])
    def test_drivers_sum_exactly_to_the_change_however_few_are_named(self, built, most, measure, after):
        options = {"vendor": "aws", "most": most, "measure": measure}
        rows, [total] = (explained(built, key, **options) for key in ("drivers", "totals"))
        assert picked([total], "before_usd", "after_usd", "change_usd") == [(165, after, after - 165)]
        assert all(sum(row[name] for row in rows) == total[name] for name in drivers.AMOUNTS)

    def test_new_and_vanished_resources_are_named(self, built):
        rows = explained(built, "new_and_vanished", most=3)
        assert picked(rows, "kind", "resource_id") == [("new", "fresh"), ("vanished", "old"), ("new", "gpu-1")]

    def test_a_source_that_stopped_is_no_saving_from_either_side(self, built):
        assert picked(explained(built, "totals", vendor="azure"), "change_usd") == [(30,)]
        assert picked(explained(built, "totals", BEFORE, AFTER, vendor="azure"), "change_usd") == [(-30,)]
        assert picked(explained(built, "left_out"), "source", "reason", "after_days", "before_usd") == [
            ("focus (azure)", "missing", "2026-07-02 to 2026-07-03", 2005),
            ("focus (aws)", "tax not yet invoiced", "2026-07-01 to 2026-07-03", 11),
        ]

    def test_days_that_never_arrived_were_not_seen_to_cost_nothing(self, built):
        assert picked(explained(built, "left_out", vendor="azure"), "before_usd", "after_usd") == [(2005, None)]

    def test_tax_that_is_gone_counts_only_once_the_month_is_invoiced(self, built):
        later = Site(built.folder, midnight(date(2026, 8, 11)))
        assert picked(explained(later, "totals", service="Invoice"), "change_usd") == [(-11,)]
        assert explained(built, "drivers", service="Invoice") == []

    def test_with_no_day_to_compare_there_is_no_change_rather_than_zero(self, built):
        assert explained(built, "totals", days(32, 33), days(2, 3), vendor="azure") == []
        assert explained(built, "totals", BEFORE, days(-2, 0)) == []
        assert explained(built, "drivers", BEFORE, days(-2, 0)) == []

    def test_a_filter_is_text(self, built):
        assert picked(explained(built, "totals", env="dev", app="o'brien"), "change_usd") == [(40,)]

    def test_the_command_compares_with_the_same_days_of_the_month_before(self, built):
        result = built.cli("explain", "--to", "2026-07-03", "--format", "json")
        # AWS +95 before its credit, Azure +30, and by the real clock July is invoiced, without June's $11 of tax.
        assert json.loads(result.stdout)["totals"][0]["change_usd"] == "114.000000000", result.stderr


@pytest.mark.parametrize(("after_gross", "volume", "price"), [("15.000001", "5.000001", "0"), ("15.01", "5", "0.01")])
def test_a_vendors_rounding_is_no_change_of_price_but_a_cent_is(after_gross, volume, price):
    before = {"before_usd": 10, "before_gross": Decimal(10), "before_quantity": 100, "before_seen": True}
    after = dict.fromkeys(("after_usd", "after_gross"), Decimal(after_gross)) | {"after_quantity": 150}
    item = dict.fromkeys((*drivers.DRIVER_KEYS, "resource_id", "is_unmeasured")) | before | after | {"after_seen": True}
    assert picked(drivers.largest_first([item]), "volume_usd", "price_usd") == [(Decimal(volume), Decimal(price))]


@pytest.mark.parametrize(
    ("before", "after", "own"),
    [
        ((100, -60), (100, 0), 0),
        ((10, -10), (40, -40), 0),
        ((100, -20), (200, -40), 80),
        ((10, -10), (500, 0), 490),
        ((0, 0), (100, -30), 70),
        ((100, -30), (0, 0), -70),
        ((1050, 0), (14, -14), -1036),
    ],
)
def test_allowances_aside_usage_changes_by_what_it_now_costs(before, after, own):
    item = {}
    for side, (used, allowed) in (("before", before), ("after", after)):
        item |= {f"{side}_usd": Decimal(used + allowed), f"{side}_allowance": Decimal(allowed)}
    assert item["after_usd"] - item["before_usd"] - drivers.from_allowances(item) == own


def left_out(statuses, baseline, window):
    found = [SourceDay(day, "s", "v", "cost", statuses.get(day, "final")) for day in (*baseline, *window)]
    return [(feed.before, feed.after) for feed in exclusions(found, days(1, 60), baseline, window)]


@pytest.mark.parametrize("status", ["unfinished", "pending", "missing"])
def test_a_day_that_is_not_final_takes_its_partner_out(status):
    assert left_out({june(33): status}, BEFORE, AFTER) == [((june(3),), (june(33),))]


def test_the_longer_periods_extra_days_count_only_for_a_source_without_gaps():
    assert left_out({}, days(1, 2), days(31, 31)) == []
    assert left_out({june(31): "missing"}, days(1, 2), days(31, 31)) == [((june(1), june(2)), (june(31),))]


@pytest.mark.parametrize(
    ("window", "baseline"),
    [
        (days(31, 40), days(1, 10)),
        (days(31, 61), days(1, 30)),
        (days(10, 16), days(3, 9)),
        (Window.month_of(date(2027, 3, 1)), Window.month_of(date(2027, 2, 1))),
    ],
)
def test_the_default_baseline(window, baseline):
    assert explain.default_baseline(window) == baseline


def test_filters_are_joined_and_unclear_ones_are_refused():
    assert chosen_filters(["team=a=b"], env="prod", app=None) == {"env": "prod", "team": "a=b"}
    for wrong, cause in (("team", "needs a dimension and a value"), ("env=dev", "both prod and dev")):
        with pytest.raises(SettingsError, match=cause):
            chosen_filters([wrong], env="prod")


def test_periods_default_to_the_month_so_far_and_impossible_ones_are_refused(site):
    project = site.configure("start_date = 2026-07-10").project
    assert chosen_periods(project, None, None, None, None) == (days(31, 50), days(1, 20))
    assert chosen_periods(project, june(45), june(46), june(41), None) == (days(45, 46), days(41, 42))
    with pytest.raises(SettingsError, match="is after --against-to"):
        chosen_periods(project, None, None, june(5), june(4))
    with pytest.raises(SettingsError, match="out of range"):
        chosen_periods(project, None, None, date.min, None)
