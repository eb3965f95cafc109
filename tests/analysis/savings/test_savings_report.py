"""`billing report savings` on each cloud's own rows, through real dbt."""

import csv
import io
from datetime import date, timedelta
from decimal import Decimal

import pytest

from billing_assets.core.days import DAY, Window, midnight, months_after
from billing_assets.reports import queries, savings, summary
from billing_assets.reports.summary_message import summary_alert
from tests.analysis.query_costs.jobs import TIB, job, lines
from tests.harness import Site
from tests.warehouse.bigquery.reads import faults
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.slow

DAYS = Window(date(2026, 5, 18), date(2026, 7, 20))
CHANGE = date(2026, 6, 22)  # a Monday
OFF, MOVE = date(2026, 6, 8), date(2026, 6, 29)
SETTINGS = f"""
start_date = {DAYS.start}
sources.focus.path = "focus/*.csv"
sources.old = {{ type = "focus", path = "old/*.csv", until = {CHANGE - DAY} }}
currency_rates = [
    {{ currency = "EUR", per_usd = 0.8, from = {DAYS.start} }},
    {{ currency = "EUR", per_usd = 1, from = {CHANGE} }},
]
sources.aws.path = "aws"
sources.gcp.path = "gcp/*.jsonl"
sources.bigquery_jobs.path = "jobs/*"
rules = [
    {{ name = "promoted", match.project = "renamed-staging", set.env = "prod", from = {CHANGE} }},
    {{ name = "staging", match.project = "*staging", set.env = "staging" }},
    {{ name = "the rest", set.env = "prod" }},
]
"""
SUMMED = "select country, count(*) from `acme.d.{}` group by country"


def stamp(day):
    return f"{day}T00:00:00Z"


def focus(day, provider, service, usd, project="staging", category="Compute", **columns):
    return {
        "BilledCost": usd,
        "EffectiveCost": usd,
        "BillingCurrency": "USD",
        "BillingAccountId": provider,
        "SubAccountId": project,
        "BillingPeriodStart": stamp(day.replace(day=1)),
        "ChargePeriodStart": stamp(day),
        "ChargePeriodEnd": stamp(day + DAY),
        "ChargeCategory": "Usage",
        "ProviderName": provider,
        "ServiceName": service,
        "ServiceCategory": category,
        "SkuId": "machine",
        "ResourceId": "r-1",
        "ConsumedQuantity": 24,
        "ConsumedUnit": "Hours",
        "CommitmentDiscountId": None,
    } | columns


def focus_rows(day):
    is_after = day >= CHANGE
    yield focus(day, "Acme", "Always on", 70)
    yield focus(day, "Acme", "Always on", 50, SkuId="disk")
    yield focus(day, "Acme", "Always on", 50, ConsumedUnit="GB-Months")
    yield focus(day, "Acme", "Seats", 50, category="Developer Tools")
    yield focus(day, "Acme", "Support", 50, ChargeCategory="Purchase")
    yield focus(day, "Acme", "Production", 50, "prod")
    yield focus(day, "Acme", "Renamed", 35, "renamed-staging", "Analytics")
    yield focus(day, "Acme", "Fixed", 0 if is_after and day.weekday() > 4 else 14, category="AI and Machine Learning")
    yield focus(day, "Acme", "Always on", -70 * is_after, ChargeCategory="Credit")
    yield focus(day, "Acme", "Shared", 7)
    yield focus(day, "Euro", "Machines", 140, BillingCurrency="EUR")
    unused = {"project": "prod", "CommitmentDiscountId": "r-1", "BillingCurrency": "EUR"}
    yield focus(day, "Euro", "Reserved", 0, EffectiveCost=20, **unused)
    # Off at weekends, until it moves to a project where it runs all week.
    if day < MOVE:
        yield focus(day, "Mover", "Store", 0 if day > OFF and day.weekday() > 4 else 21, "a-staging", "Databases")
    else:
        yield focus(day, "Mover", "Store", 21, "b-staging", "Databases")
    if day == DAYS.start:
        yield focus(day, "Acme", "Prepaid", 36500, ChargePeriodEnd=stamp(day + 365 * DAY))
    if not is_after:
        yield focus(day, "Dead", "Machines", 70)
    # Three quarters of the machines go under a reservation, at 30% off.
    yield focus(day, "Microsoft", "Virtual Machines", 100 if is_after else 400, "prod")
    yield focus(day, "Microsoft", "Virtual Machines", 500, "prod", SkuId="D2 Spot")
    if is_after:
        yield focus(day, "Microsoft", "Virtual Machines", 0, "prod", EffectiveCost=210, CommitmentDiscountId="vms")
    held = {"project": "prod", "category": "Databases", "CommitmentDiscountId": "/orders/SQL"}
    yield focus(day, "Microsoft", "SQL Database", 0, EffectiveCost=6, **held)
    yield focus(day, "Microsoft", "SQL Database", 0, EffectiveCost=4, ResourceId="/orders/sql", **held)
    yield focus(day, "Microsoft", "SQL Database", 80, "prod", "Databases")


def aws_rows(day):
    for kind, code, usd, plan, more in (
        (
            "SavingsPlanRecurringFee",
            "ComputeSavingsPlans",
            24,
            "arn:aws:savingsplans::1:savingsplan/sp",
            (24, 21, None),
        ),
        ("Usage", "AmazonRDS", 48, None, (None, None, None)),
        ("SavingsPlanCoveredUsage", "AmazonEC2", 0, "arn:aws:savingsplans::1:savingsplan/sp", (None, None, 21)),
    ):
        totals = ("TotalCommitmentToDate", "UsedCommitment", "SavingsPlanEffectiveCost")
        yield {
            "bill/PayerAccountId": "1",
            "bill/BillingPeriodStartDate": stamp(day.replace(day=1)),
            "lineItem/UsageAccountId": "2",
            "lineItem/LineItemType": kind,
            "lineItem/UsageStartDate": stamp(day),
            "lineItem/UsageEndDate": stamp(day + DAY),
            "lineItem/ProductCode": code,
            "lineItem/UsageType": "InstanceUsage",
            "lineItem/UsageAmount": 24,
            "lineItem/CurrencyCode": "USD",
            "lineItem/UnblendedCost": usd,
            "pricing/unit": "Hrs",
            "savingsPlan/SavingsPlanARN": plan,
        } | {f"savingsPlan/{name}": value for name, value in zip(totals, more, strict=True)}


def reservation_rows(day):
    """Each costs $10 a day. Until a month is over, its fee counts the days still to come as unused."""
    month = Window(day.replace(day=1), months_after(day.replace(day=1), 1))
    for name, code, used in (("full", "AmazonRDS", 10), ("half", "AmazonEC2", 5)):
        row = next(aws_rows(day)) | dict.fromkeys(("savingsPlan/SavingsPlanARN", "savingsPlan/UsedCommitment"))
        row |= {"lineItem/ProductCode": code, "reservation/ReservationARN": f"arn:aws:ec2::1:reserved-instances/{name}"}
        yield row | {
            "lineItem/LineItemType": "DiscountedUsage",
            "lineItem/UnblendedCost": 0,
            "reservation/EffectiveCost": used,
        }
        if day == max(month.start, DAYS.start):
            yield row | {
                "lineItem/LineItemType": "RIFee",
                "lineItem/UsageStartDate": stamp(day),
                "lineItem/UsageEndDate": stamp(month.end),
                "lineItem/UnblendedCost": 10 * (month.end - day).days,
                "reservation/UnusedAmortizedUpfrontFeeForBillingPeriod": 0,
                "reservation/UnusedRecurringFee": 10 * (month.end - day).days - used * len(month & DAYS),
            }


def gcp_rows(day):
    for service, sku, usd, credit, amount in (
        ("Compute Engine", "Commitment v1: N2 Cpu in Americas for 1 Year", 30, None, 0),
        ("Compute Engine", "N2 Instance Core", 25, "COMMITTED_USAGE_DISCOUNT", -25),
        ("Cloud SQL", "Commitment - dollar based v1: Cloud SQL for 1 year", 20, "FEE_UTILIZATION_OFFSET", -18),
        ("Cloud SQL", "PostgreSQL: Zonal vCPU", 18, None, 0),
        ("BigQuery", "BigQuery Enterprise Edition for US", 700, None, 0),
    ):
        yield {
            "billing_account_id": "A",
            "service": {"description": service},
            "sku": {"description": sku},
            "usage_start_time": f"{day} 00:00:00 UTC",
            "usage_end_time": f"{day + DAY} 00:00:00 UTC",
            "export_time": f"{day + DAY} 00:30:00 UTC",
            "project": {"id": "staging" if service == "BigQuery" else "prod"},
            "cost": usd,
            "currency": "USD",
            "usage": {"amount_in_pricing_units": 24, "pricing_unit": "hour"},
            "credits": [{"name": "Commitment", "type": credit, "amount": amount}] if credit else [],
            "invoice": {"month": f"{day:%Y%m}"},
            "cost_type": "regular",
        }


def jobs(day):
    """Four queries of $6.25 a run. One is then edited to read a fifth as much, and one goes to a reservation."""
    for hour in range(5):
        at, is_after = f"{day} 0{hour}:00:00", day >= CHANGE
        yield job(SUMMED.format("often"), TIB, at, ["often"], user_email="often@acme.com")
        if hour < 3:
            yield job(SUMMED.format("seldom"), TIB, at, ["seldom"], user_email="seldom@acme.com")
        edited = SUMMED.format("edited") + " limit 5" * is_after
        if not (is_after and hour):
            yield job(edited, TIB, at, ["edited"], user_email="edited@acme.com")
        slots = {"reservation_id": "acme:US.pool"} if is_after else {}
        yield job(SUMMED.format("slots"), TIB, at, ["slots"], user_email="slots@acme.com", **slots)


def as_csv(rows):
    rows = list(rows)
    writer = csv.DictWriter(text := io.StringIO(), list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def loaded(site):
    site.now = midnight(DAYS.end) + timedelta(hours=12)
    site.configure(SETTINGS)
    rows = [row for day in DAYS for row in focus_rows(day)]
    for provider in {row["ProviderName"] for row in rows}:
        site.write(f"focus/{provider}.csv", as_csv(row for row in rows if row["ProviderName"] == provider))
    old = [
        focus(day, "Acme", name, 35, BillingAccountId="old")
        for day in Window(DAYS.start, CHANGE)
        for name in ("Shared", "Legacy")
    ]
    site.write("old/costs.csv", as_csv(old))
    site.write("aws/cur.csv", as_csv(row for day in DAYS for row in (*aws_rows(day), *reservation_rows(day))))
    site.write("gcp/export.jsonl", lines(row for day in DAYS for row in gcp_rows(day)))
    site.write("jobs/jobs.jsonl", lines(row for day in DAYS for row in jobs(day)))
    site.load()
    return site


def report_of(site, module=savings, window=None):
    with site.project.reader() as reader:
        return module.build(reader, site.project, window or site.project.history)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return loaded(Site(tmp_path_factory.mktemp("savings")))


@pytest.fixture(scope="module")
def report(built):
    return report_of(built)


def of_kind(report, kind, section=0, amount="saving_usd"):
    return {row["subject"]: row[amount] for row in report.sections[section].rows if row["kind"] == kind}


def test_it_is_one_ranked_list_in_which_each_line_says_why_and_how(report):
    rows = report.sections[0].rows
    assert [row["saving_usd"] for row in rows] == sorted((row["saving_usd"] for row in rows), reverse=True)
    assert all(row[key] in row["advice"] != "" for row in rows for key in ("evidence", "assumption", "change"))
    assert f"${sum(row['saving_usd'] for row in rows):,} a month" in report.notes[0]


def test_only_running_time_outside_production_can_be_switched_off(report):
    assert of_kind(report, "weekends") == {
        "acme Always on in staging (staging)": 600,
        "acme Shared in staging (staging)": 60,
        "euro Machines in staging (staging)": 1200,
        "gcp BigQuery in staging (staging)": 6000,
    }


def test_unused_commitments_are_found_in_each_clouds_own_terms(report):
    assert of_kind(report, "unused_commitment") == {
        "azure commitment SQL": 120,
        "euro commitment r-1": 600,
        "aws commitment sp": 90,
        "aws commitment half": 150,
        "gcp committed use discounts": 150,
        "gcp Commitment - dollar based v1: Cloud SQL for 1 year": 60,
    }


def test_a_commitment_is_advised_only_for_usage_that_one_can_cover_and_none_does(report):
    assert of_kind(report, "steady_usage") == {"aws AmazonRDS on demand": 360}


def test_the_discount_and_the_smallest_saving_are_settings(built, site):
    site.now, site.folder = built.now, built.folder
    site.file = site.write(
        "other.toml", f"{SETTINGS}[savings]\ncommitment_discount_percent = 50\nmin_monthly_usd = 700"
    )
    found = report_of(site)
    assert of_kind(found, "steady_usage") == {"aws AmazonRDS on demand": 720}
    assert of_kind(found, "weekends") == {
        "gcp BigQuery in staging (staging)": 6000,
        "euro Machines in staging (staging)": 1200,
    }


def test_it_says_what_it_could_not_look_at(built, report, site):
    site.now, site.folder = built.now + 20 * DAY, built.folder
    site.file = site.write("other.toml", f'{SETTINGS}[savings]\nnon_production = ["qa"]')
    later = report_of(site)
    assert later.sections[0].rows == []
    for words in ("BigQuery's jobs", "non_production"):
        assert words in " ".join(later.notes)
        assert words not in " ".join(report.notes)


def test_a_query_is_listed_once_with_the_best_advice_of_the_queries_report(built, report):
    advice = report_of(built, queries, Window.ending(DAYS.last, 14)).sections[-1].rows
    best = max(advice, key=lambda row: row["saving_usd"])
    assert of_kind(report, "bigquery_query") == {f"BigQuery query {best['query_id']}": round(best["saving_usd"], 2)}


def test_what_was_saved_is_net_of_what_rose_and_no_credit_rule_gap_rate_or_reservation_is_among_it(report):
    rows = report.sections[1].rows
    assert [(row["kind"], row["fell_on"], row["monthly_usd"], row["status"]) for row in rows] == [
        ("steady_usage", CHANGE, 2700, "holding"),
        ("bigquery_query", CHANGE, 750, "holding"),
        ("weekends", OFF + 5 * DAY, 180, "came_back"),
        ("weekends", CHANGE + 5 * DAY, 120, "holding"),
    ]
    assert rows[0]["saved_usd"] == 90 * len(Window.inclusive(CHANGE, rows[0]["counted_through"]))
    notes = " ".join(report.notes)
    assert f"similar cost rose as it fell: acme Renamed in staging (renamed-staging) on {CHANGE}." in notes
    assert f"${rows[1]['saved_usd']} of that is an estimate" in notes
    assert "focus (dead) has no data" in notes


def test_a_saving_ends_when_its_work_moves_to_where_it_is_undone(report):
    [row] = (row for row in report.sections[1].rows if row["vendor"] == "mover")
    assert (row["saved_usd"], row["came_back_on"]) == (21 * 6, MOVE + 5 * DAY)


def test_only_advice_on_the_cost_of_a_source_that_ended_waits_and_a_note_says_so(built, report):
    then = report_of(built, window=Window(DAYS.start, CHANGE + 5 * DAY))
    assert "acme Always on in staging (staging)" in of_kind(then, "weekends")
    assert "acme Shared in staging (staging)" not in of_kind(then, "weekends")
    assert f"sources has ended: acme Shared in staging (staging) from {CHANGE}." in " ".join(then.notes)
    assert "sources has ended" not in " ".join(report.notes)


def test_an_earlier_day_gives_the_advice_as_it_stood(built):
    then = report_of(built, window=Window(DAYS.start, CHANGE))
    assert of_kind(then, "steady_usage")["azure Virtual Machines on demand"] == 3000
    assert [row["fell_on"] for row in then.sections[1].rows] == [OFF + 5 * DAY]


def test_nothing_found_says_when_there_was_too_little_to_look_at(built):
    early = report_of(built, window=Window(DAYS.start - 9 * DAY, DAYS.start - DAY))
    assert (early.sections[0].rows, early.sections[0].empty) == ([], "Nothing found worth $10.00 a month.")
    assert "little history" in early.notes[-1]


def test_the_summary_is_cut_from_the_report(built, report):
    weekly = report_of(built, summary, summary.usual_days(built.project))
    assert next(each.rows for each in weekly.sections if each.key == "savings") == report.sections[0].rows
    assert "- azure Virtual Machines on demand: about $2,700 (since 22 Jun)" in summary_alert(weekly).lines


def test_bigquery_gives_the_same_answer(report, tmp_path):
    site = loaded(BigQuerySite(tmp_path))
    before = len(site.sent())
    assert report_of(site) == report
    assert faults(site.sent()[before:], site.project.settings.warehouse.maximum_bytes_billed) == set()
    site.analyze_sent()


def test_the_sample_company_has_several_kinds_and_a_realised_saving(demo):
    standing, realised = (section.rows for section in report_of(demo).sections)
    assert {"bigquery_query", "unused_commitment", "steady_usage", "weekends"} <= {row["kind"] for row in standing}
    [weekends] = (row for row in realised if row["kind"] == "weekends")
    assert 22 < weekends["monthly_usd"] < Decimal("24.3")  # a machine was halved, by $0.80 a day within 1%
