"""What commitments save and waste, on AWS's and Google's own rows, through real dbt."""

from datetime import date, timedelta

import pytest

from billing_assets.core.days import DAY, Window, midnight
from tests.analysis.query_costs.jobs import lines
from tests.analysis.savings.test_savings_report import as_csv, aws_rows, gcp_rows, of_kind, report_of, stamp
from tests.harness import Site

pytestmark = pytest.mark.slow

DAYS, BOUGHT = Window(date(2026, 5, 1), date(2026, 7, 29)), date(2026, 6, 22)
ALWAYS, SINCE = Window(DAYS.start, date(2027, 1, 1)), Window(date(2026, 7, 10), DAYS.end)
RESERVATIONS = {
    "emptied": ("AmazonElastiCache", ALWAYS, Window(DAYS.start, date(2026, 7, 18))),
    "filled": ("AmazonRDS", ALWAYS, SINCE),
    "new": ("AmazonRedshift", Window(SINCE.start, ALWAYS.end), SINCE),
}
SETTINGS = f"""
start_date = {DAYS.start}
sources.aws.path = "aws"
sources.gcp.path = "gcp/*.jsonl"
rules = [
    {{ name = "staging", match.project = "staging", set = {{ env = "staging", app = "web" }} }},
    {{ name = "emptied", match.project = "emptied", set = {{ env = "emptied", app = "web" }} }},
    {{ name = "filled", match.project = "filled", set = {{ env = "filled", app = "web" }} }},
    {{ name = "new", match.project = "new", set = {{ env = "new", app = "web" }} }},
    {{ name = "the rest", set = {{ env = "prod", app = "web" }} }},
]
"""


def aws(day, kind, code, usd, account="prod", **columns):
    own = {"LineItemType": kind, "ProductCode": code, "UnblendedCost": usd, "UsageAccountId": account}
    row = list(aws_rows(day))[1] | {f"lineItem/{name}": value for name, value in own.items()}
    return row | {name.replace("__", "/"): value for name, value in columns.items()}


def plan_rows(day):
    """One plan covers $300 a day at 30% off, and $21 of it goes unused."""
    plan = {"savingsPlan__SavingsPlanARN": "arn:aws:savingsplans::1:savingsplan/sp"}
    for code, account, covered in (
        ("AmazonEC2", "prod", 150),
        ("AmazonECS", "prod", 100),
        ("AmazonEC2", "staging", 50),
    ):
        yield aws(day, "Usage", code, 10 + covered * (day < BOUGHT), account)
        if day >= BOUGHT:
            cost = {"savingsPlan__SavingsPlanEffectiveCost": covered * 7 // 10}
            yield aws(day, "SavingsPlanCoveredUsage", code, 0, account, **plan, **cost)
    if day >= BOUGHT:
        use = {"savingsPlan__TotalCommitmentToDate": 231, "savingsPlan__UsedCommitment": 210}
        yield aws(day, "SavingsPlanRecurringFee", "ComputeSavingsPlans", 231, **plan, **use)


def reservation_rows(day):
    """Each costs $48 a day. Its fee is booked to another env than its use, and counts the days ahead as unused."""
    month = Window.month_of(day)
    for name, (code, held, used) in RESERVATIONS.items():
        arn = {"reservation__ReservationARN": f"arn:aws:rds::1:ri/{name}"}
        if day in used:
            yield aws(day, "DiscountedUsage", code, 0, name, reservation__EffectiveCost=48, **arn)
        if (days := month & held) and day == days.start:
            unused = {
                "reservation__UnusedRecurringFee": 48 * (len(days) - len(days & used)),
                "reservation__UnusedAmortizedUpfrontFeeForBillingPeriod": 0,
            }
            yield aws(day, "RIFee", code, 48 * len(days), lineItem__UsageEndDate=stamp(days.end), **arn, **unused)
        yield aws(day, "Usage", "AmazonS3", 5, name)


def google_rows(day):
    """A new commitment covers $200 a day at 28% off, beside an old one of another category at 50% off."""
    fee, usage, *_ = gcp_rows(day)

    def covered(service, usd, credit):
        credits = [usage["credits"][0] | {"amount": -credit}]
        return usage | {"service": {"description": service}, "cost": usd, "credits": credits}

    yield fee | {"service": {"description": "Cloud SQL"}, "cost": 50}
    yield covered("Cloud SQL", 100, 100)
    yield fee | {"cost": 144 * (day >= BOUGHT)}
    yield covered("Compute Engine", 130, 120 * (day >= BOUGHT))
    yield covered("Kubernetes Engine", 90, 80 * (day >= BOUGHT))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("commitments"), lean=True).configure(SETTINGS)
    site.now = midnight(DAYS.end) + timedelta(hours=12)
    site.write("aws/cur.csv", as_csv(row for day in DAYS for row in (*plan_rows(day), *reservation_rows(day))))
    site.write("gcp/export.jsonl", lines(row for day in DAYS for row in google_rows(day)))
    assert site.run() == {}
    return site


def test_one_commitment_over_several_services_and_envs_saves_what_the_bill_fell_by(built):
    report = report_of(built)
    assert of_kind(report, "steady_usage", 1, "monthly_usd") == {
        "aws AmazonEC2 on demand": 1035,
        "aws AmazonECS on demand": 690,
        "aws AmazonEC2 on demand outside production": 345,
        "gcp Compute Engine on demand": 1008,
        "gcp Kubernetes Engine on demand": 672,
    }
    assert of_kind(report, "weekends", 1, "monthly_usd") == {}
    assert "Not counted" not in " ".join(report.notes)


def test_no_commitment_is_advised_outside_production(built):
    assert set(of_kind(report_of(built, window=Window(DAYS.start, BOUGHT - DAY)), "steady_usage")) == {
        "aws AmazonEC2 on demand",
        "aws AmazonECS on demand",
        "gcp Compute Engine on demand",
        "gcp Kubernetes Engine on demand",
    }


def test_a_reservation_is_unused_on_the_days_that_it_covered_nothing(built):
    for last, idle in ((DAYS.last, "emptied"), (date(2026, 7, 8), "filled")):
        unused = of_kind(report_of(built, window=Window.inclusive(DAYS.start, last)), "unused_commitment")
        assert {name: usd for name, usd in unused.items() if name != "aws commitment sp"} == {
            f"aws commitment {idle}": 1440
        }
    assert of_kind(report_of(built), "unused_commitment", 1, "monthly_usd") == {}
