"""Any slice of the sample company's cost: by labels, in part months, and with mistyped names."""

import csv
from datetime import date

import pytest

from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.reports import explain, slices
from billing_assets.reports.measures import for_people
from billing_assets.reports.values import label_keys, values_of

pytestmark = pytest.mark.slow

FACT = "billing_attrib.fact_cost_attributed"
NOVEMBER = Window.month_of(date(2026, 11, 1))
IN_NOVEMBER = "usage_date between '2026-11-01' and '2026-11-30'"
ODD = "it's @filter_0 $.a[0] {{ 1 }} 日本"


@pytest.fixture
def ask(demo):
    project = demo.project
    with project.reader() as reader:
        yield lambda question, *arguments, window=NOVEMBER, **more: question(
            reader, project, window, *arguments, **more
        )


def test_a_label_groups_and_filters_as_the_fact_has_it(demo, ask):
    expected = demo.total(FACT, f"{IN_NOVEMBER} and (labels ->> 'app') = 'web'")
    rows = {row["label:app"]: row["cost_usd"] for row in ask(slices.build, ["label:app"]).sections[0].rows}
    assert rows["web"] == expected > 0
    assert sum(rows.values()) == demo.total(FACT, IN_NOVEMBER)
    for value, cost in (("web", expected), ("(none)", rows[None])):
        assert ask(slices.build, [], {"label:app": value}).sections[1].rows[0]["cost_usd"] == cost
    [explained] = ask(explain.build, NOVEMBER, {"label:app": "WEB"}, measure="billed").sections[1].rows
    assert explained["after_usd"] == expected


def test_days_that_have_not_arrived_are_not_said_to_have_no_cost(demo, ask):
    report = ask(slices.build, ["service"], {"vendor": "anthropic"}, window=Window.ending(demo.now.date(), 1))
    assert "No cost matches these filters in what has arrived for these days." in report.notes


def test_values_and_label_keys_come_costliest_first_and_values_within_the_other_filters(ask):
    assert ask(values_of, "vendor", {"vendor": "github"})[0] == "gcp"
    assert set(ask(values_of, "label:app", {"vendor": "gcp"})) >= {"web", "api"}
    keys = ask(lambda reader, project, window: label_keys(reader, window))
    assert keys.index("app") < keys.index("repository")


@pytest.mark.parametrize(
    ("by", "filters", "said"),
    [
        ([], {"env": "production"}, "ever had env `production`. Did you mean `prod`? The values are prod, "),
        (["app"], {"env": "prod", "vendor": "GPC"}, "vendor `GPC`. Did you mean `gcp`?"),
        ([], {"service": "bigqeury"}, "Did you mean `BigQuery`?"),
        ([], {"label:app": "wbe"}, "Did you mean `web`?"),
        ([], {"label:App": "web"}, "ever had the label `App`. Did you mean `app`?"),
        (["label:repo"], {}, "Did you mean `repository`?"),
        (["vendors"], {}, "`vendors` is no dimension. Did you mean `vendor`?"),
        ([], {"1=1 or app": "x"}, "is no dimension"),
        ([f"label:{ODD}"], {}, f"ever had the label `{ODD}`"),
        ([], {"label:app": ODD}, f"ever had label:app `{ODD}`"),
        *(([f"label:{key}"], {}, "Write a label as label:KEY") for key in ("", "*", 'a"b', "a\\", "a\0")),
    ],
)
def test_a_name_that_never_existed_is_refused_rather_than_free(ask, by, filters, said):
    with pytest.raises(SettingsError) as refusal:
        ask(slices.build, by, filters)
    assert said in str(refusal.value)


def test_values_that_exist_but_have_no_cost_together_are_a_true_zero(ask):
    report = ask(slices.build, [], {"vendor": "github", "service": "BigQuery"})
    assert [(row["cost_usd"], row["status"]) for row in report.sections[1].rows] == [(0, "complete")]
    assert "No cost matches these filters on these days." in report.notes


@pytest.mark.parametrize(
    ("first", "last", "parts"),
    [
        ("2026-11-15", "2026-12-15", ["2026-11-15 to 2026-11-30", "2026-12-01 to 2026-12-15"]),
        ("2026-11-01", "2026-12-31", ["", "2026-12-01 to 2026-12-17"]),
        ("2026-11-30", "2026-11-30", ["2026-11-30"]),
    ],
)
def test_a_month_that_is_cut_short_says_so_in_its_own_row(ask, first, last, parts):
    window = Window.inclusive(date.fromisoformat(first), date.fromisoformat(last))
    months = ask(slices.build, [], period="month", window=window).sections[0]
    assert [row["part_month"] for row in csv.DictReader(months.csv().splitlines())] == parts
    assert [column.key for column in for_people(months).columns[:2]] == ["month", "part_month"]


def test_whole_months_show_people_no_column_for_parts(ask):
    months = for_people(ask(slices.build, period="month").sections[0])
    assert "part_month" not in [column.key for column in months.columns]
