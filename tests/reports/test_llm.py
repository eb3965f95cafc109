"""`billing report llm`, from the vendors' replies and a cloud's export: on DuckDB, and on BigQuery's emulator."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.demo import anthropic, openai
from billing_assets.reports import daily, llm, savings
from tests.harness import Site
from tests.vendors.api.network import Network, day, days
from tests.warehouse.bigquery.reads import faults
from tests.warehouse.bigquery.site import BigQuerySite
from tests.warehouse.bigquery.tools import analyze_sent

pytestmark = pytest.mark.slow

NOW = datetime(2026, 7, 20, 12, tzinfo=UTC)
WITHOUT_TOKENS, COUNTED, ALL = days((7, 1), (7, 1)), days((7, 2), (7, 3)), days((7, 1), (7, 3))
MILLION = 10**6
INPUT, READ, OUTPUT = "uncached_input_tokens", "cache_read_input_tokens", "output_tokens"
SHORT, LONG = (f"cache_creation.ephemeral_{lifetime}_input_tokens" for lifetime in ("5m", "1h"))
SETTINGS = """
[sources.cloud]
type = "focus"
path = "cloud/*.csv"
until = 2026-07-03
[events]
path = "events/*.jsonl"
[[rules]]
name = "shared"
match = { vendor = "anthropic", labels = { model = "opus" } }
split = { app = { chat = 2, search = 1 } }
[[unit_metrics]]
name = "opus_per_message"
cost = { labels = { model = "opus" } }
[[unit_metrics]]
name = "per_merchant"
per = "merchant_id"
[[unit_metrics]]
name = "storage"
cost = { service = "Amazon S3" }
"""


def claude(when):
    def row(model, token_type, millions, price, key="k1", **more):
        cents = None if price is None else f"{Decimal(price) * 100 * millions:f}"
        return anthropic.cost_row(cents, None, model, token_type, millions * MILLION, key) | more

    return [
        row("opus", INPUT, 1, 5),
        row("opus", INPUT, 2, 5, key="k2"),
        row("opus", SHORT, 4, "6.25"),
        row("opus", LONG, 1, 10),
        row("opus", READ, 1, "0.5"),
        row("opus", OUTPUT, 1, 25),
        row("sonnet", INPUT, 1, 3),
        row("sonnet", READ, 10, "0.3"),
        row("sonnet", INPUT, 100, "1.5", service_tier="batch"),
        row("sonnet", INPUT, 1, 6, context_window="200k-1M"),
        row("sonnet", READ, 1, "0.6", context_window="200k-1M"),
        row("sonnet", OUTPUT, 7, None, service_tier="priority"),
        row("haiku", SHORT, 2, "1.25"),
        row("terse", SHORT, 32, 7),
        row("terse", READ, 3, "0.5"),
        row("trial", INPUT, 1, "0.04"),
        row("trial", SHORT, 1, "0.05"),
        anthropic.cost_row("900", None, quantity=900) | {"cost_type": "web_search", "model": None, "token_type": None},
    ]


def gpt(when):
    unitless = {"quantity_unit": None}
    batch = {"line_item": "batch api | gpt-5-mini, input"}
    return [
        openai.cost_row(Decimal(2), MILLION, "input"),
        openai.cost_row(Decimal(50), 50 * MILLION, "input") | batch,
        openai.cost_row(Decimal(1), 5 * MILLION, "input_cached"),
        openai.cost_row(Decimal(10), 5000, "input") | {"line_item": "Scale Tier", "model": "gpt-5"} | unitless,
        openai.cost_row(Decimal(2), MILLION, "input") | {"model": "blind"},
        openai.cost_row(Decimal(5), 2 * MILLION, "input_cache_write_30m") | {"model": "blind"},
        openai.cost_row(Decimal(9), None, "input_cached") | {"model": "blind"} | unitless,
        openai.cost_row(Decimal(4), None) | {"line_item": "legacy", "model": None, "token_type": None} | unitless,
    ]


def cloud_export():
    header = (
        "BillingAccountId,ChargePeriodStart,ChargePeriodEnd,BillingCurrency,ProviderName,ServiceName,ServiceCategory,"
        "ChargeCategory,BilledCost,ConsumedQuantity,ConsumedUnit,SkuId,Tags"
    )
    ai = "AI and Machine Learning"
    lines = [
        f"AWS,Amazon Bedrock,{ai},Usage,40,5,tokens,a," + '"{""token_kind"": ""input"", ""model"": ""mine""}"',
        f"AWS,Amazon Bedrock,{ai},Credit,-15,,,a,",
        "AWS,Claude Opus (Amazon Bedrock Edition),Other,Usage,7,5,Units,b,",
        f"AWS,Amazon SageMaker,{ai},Usage,100,1,Hours,c,",
        "AWS,Amazon S3,Storage,Usage,1000,1,GB,d,",
        f"Microsoft,Cognitive Services,{ai},Usage,3,1,1K,Azure OpenAI - gpt-5 Inp,",
        f"Microsoft,Cognitive Services,{ai},Usage,2,1,1K,Speech to Text,",
    ]
    periods = [f"1,{when}T00:00:00Z,{day(7, when.day + 1)}T00:00:00Z,USD" for when in ALL]
    return "\n".join([header, *(f"{period},{line}" for period in periods for line in lines)]) + "\n"


@pytest.fixture(scope="module", params=[Site, BigQuerySite], ids=["duckdb", "bigquery"])
def built(request, tmp_path_factory):
    """OpenAI delivers nothing after the 3rd, and Anthropic's first day was stored before tokens were read."""
    site = request.param(tmp_path_factory.mktemp("llm"), NOW)
    network = Network(site, "2026-07-01")
    network.add("anthropic", settings="tokens = false", rows=claude)
    assert site.ingest(WITHOUT_TOKENS) == {}
    network.add("anthropic", rows=claude, keys={"k1": "chat", "k2": "chat"})
    network.add("openai", rows=gpt)
    network.tables["others"] = SETTINGS
    network.configure()
    site.write("cloud/july.csv", cloud_export())
    events = (
        {
            "event_id": f"{when}{n}",
            "event_timestamp": f"{when}T10:00:00Z",
            "event_type": "message",
            "merchant_id": f"m{n % 2}",
        }
        for when in days((7, 1), (7, 5))
        for n in range(10)
    )
    site.write("events/july.jsonl", "\n".join(map(json.dumps, events)))
    assert site.ingest(days((7, 2), (7, 4)), "anthropic") == site.ingest(ALL, "openai") == {}
    assert site.ingest(source="cloud") == site.ingest(source="events") == {}
    site.build()
    return site


def ask(site, window, module=llm, **options):
    with site.project.reader() as reader:
        report = module.build(reader, site.project, window, **options)
    return {section.key: section.rows for section in report.sections} | {"notes": "\n".join(report.notes)}


@pytest.fixture(scope="module")
def counted(built):
    return ask(built, COUNTED)


@pytest.fixture(scope="module")
def whole(built):
    return ask(built, ALL)


def one(rows, **values):
    [row] = (row for row in rows if values.items() <= row.items())
    return row


def test_each_model_vendors_total_is_the_daily_reports_and_every_table_sums_to_the_whole(built, whole):
    theirs = ask(built, ALL, daily)["by_vendor"]
    for vendor in ("anthropic", "openai"):
        assert one(theirs, vendor=vendor).items() <= one(whole["by_vendor"], vendor=vendor).items()
    for table in ("detail", "by_vendor", "by_model", "by_key", "by_app"):
        for measure in Counting:
            assert sum(row[measure.column] for row in whole[table]) == whole["total"][0][measure.column]


def test_days_without_tokens_count_as_cost_and_move_no_price(counted, whole):
    before, after = (one(each["by_model"], model="opus") for each in (counted, whole))
    assert (before["tokens"], before["per_million_tokens_usd"]) == (20 * MILLION, Decimal("7.55"))
    assert (after["tokens"], after["per_million_tokens_usd"]) == (20 * MILLION, Decimal("7.55"))
    assert (after["cost_usd"], after["tokenless_usd"]) == (Decimal("226.5"), Decimal("75.5"))
    assert whole["prices"] == counted["prices"]
    assert "anthropic Claude API, $466.19" in whole["notes"]


def test_a_period_without_tokens_has_unknown_tokens_and_no_verdict(built):
    report = ask(built, WITHOUT_TOKENS)
    opus = one(report["by_model"], model="opus")
    assert (opus["tokens"], opus["per_million_tokens_usd"]) == (None, None)
    assert {row["vendor"] for row in report["caching"]} == {"openai"}


def test_web_search_bought_capacity_and_unbilled_tokens_move_no_price(counted):
    search = one(counted["by_model"], model="web_search")
    assert (search["cost_usd"], search["tokens"], search["per_million_tokens_usd"]) == (18, 0, None)
    assert one(counted["prices"], model="gpt-5-mini", tier=None)["input_per_million_usd"] == 2
    assert one(counted["by_model"], model="gpt-5")["per_million_tokens_usd"] is None
    sonnet = one(counted["by_model"], model="sonnet")
    assert (sonnet["tokens"], sonnet["unbilled_tokens"]) == (226 * MILLION, 14 * MILLION)
    assert "14,000,000 more tokens have no cost" in counted["notes"]


def test_cached_tokens_are_priced_by_input_of_their_own_tier_and_context(counted):
    assert one(counted["prices"], model="sonnet", tier="batch")["input_per_million_usd"] == Decimal("1.5")
    sonnet, mini = (one(counted["caching"], model=model) for model in ("sonnet", "gpt-5-mini"))
    assert (sonnet["as_input_usd"], sonnet["saved_usd"], sonnet["verdict"]) == (72, Decimal("64.8"), "pays")
    assert (mini["as_input_usd"], mini["saved_usd"]) == (20, 18)


def test_a_cache_that_costs_more_than_plain_input_comes_first_and_is_named(counted):
    worst = counted["caching"][0]
    assert (worst["model"], worst["verdict"], worst["saved_usd"]) == ("opus", "does not pay", -11)
    assert worst["hit_rate"] == Decimal(1) / 9
    assert "for opus in Default: $70.00 of writes and $1.00 of reads cost $11.00 more" in counted["notes"]
    prices = {row["token_type"]: row["per_million_tokens_usd"] for row in counted["detail"] if row["model"] == "opus"}
    assert (round(prices[SHORT], 6), round(prices[LONG], 6)) == (Decimal("6.25"), 10)


def test_writes_with_no_input_to_price_them_by_are_flagged_without_an_amount(counted):
    haiku = one(counted["caching"], model="haiku")
    assert (haiku["verdict"], haiku["saved_usd"]) == ("never read", None)


def test_cost_that_openai_gives_no_quantity_for_has_unknown_tokens_and_is_no_unread_cache(counted):
    assert one(counted["by_model"], model="legacy")["tokens"] is None
    blind = one(counted["caching"], model="blind")
    assert (blind["verdict"], blind["cache_write_usd"], blind["cache_read_usd"]) == ("unknown", None, None)


def test_a_cache_with_no_price_is_named_if_it_mostly_writes_and_a_loss_of_cents_is_not(counted):
    assert "Caching may not pay for terse in Default: $448.00 of writes and $3.00 of reads" in counted["notes"]
    assert one(counted["caching"], model="trial")["verdict"] == "never read"
    assert "trial" not in counted["notes"]


def test_a_split_rule_shares_tokens_with_cost_and_keys_of_one_name_stay_apart(counted):
    chat, search = (one(counted["by_app"], app=app) for app in ("chat", "search"))
    assert (chat["tokens"], search["tokens"]) == (13_333_333, 6_666_667)
    assert round(chat["per_million_tokens_usd"], 6) == round(search["per_million_tokens_usd"], 6) == Decimal("7.55")
    assert one(counted["by_key"], api_key="chat", api_key_id="k2")["cost_usd"] == 20
    assert "$30.00 was billed for several API keys together" in counted["notes"]


def test_models_on_a_clouds_bill_are_cost_with_unknown_tokens_and_other_ai_is_named(counted):
    aws, azure = (one(counted["by_vendor"], vendor=vendor) for vendor in ("aws", "azure"))
    assert (aws["underlying_cost_usd"], aws["cost_usd"], aws["tokens"], aws["hit_rate"]) == (94, 64, None, None)
    assert azure["cost_usd"] == 6
    assert one(counted["by_model"], model="Amazon Bedrock")["tokenless_usd"] == 80
    assert "not counted here: aws Amazon SageMaker, $200.00; azure Cognitive Services, $4.00." in counted["notes"]


def test_a_unit_metric_counts_the_llm_cost_that_it_matches(counted):
    assert [row["metric"] for row in counted["per_unit"]] == ["opus_per_message", "per_merchant"]
    opus, merchant = counted["per_unit"]
    assert (opus["units"], opus["cost_per_unit_usd"], opus["tokens_per_unit"]) == (20, Decimal("7.55"), MILLION)
    assert (merchant["per"], merchant["units"], merchant["tokens_per_unit"]) == ("merchant-day", 4, None)
    assert merchant["underlying_cost_usd"] == counted["total"][0]["underlying_cost_usd"]


def test_a_vendor_that_has_stopped_is_unknown_and_its_days_make_no_unit_look_cheap(built, counted):
    longer, after = ask(built, days((7, 2), (7, 4))), ask(built, days((7, 4), (7, 4)))
    assert (counted["total"][0]["status"], longer["total"][0]["status"]) == ("complete", "incomplete")
    assert "Incomplete: openai has no data for 2026-07-04." in longer["notes"]
    assert longer["per_unit"] == counted["per_unit"]
    stopped = one(after["by_vendor"], vendor="openai")
    assert (stopped["cost_usd"], stopped["tokens"]) == (None, None)


def test_a_vendor_whose_bill_is_awaited_has_unknown_tokens(site):
    site.configure('start_date = 2026-04-01\n[sources.sheet]\npath = "bills.csv"\n')
    bills = ["mistral,2026-04-01,300,API,2026-04-01,2026-04-30", "mistral,2026-05-01,310,API,2026-05-01,2026-05-31"]
    site.write("bills.csv", "\n".join(["vendor,date,amount,service,period_start,period_end", *bills]))
    site.load()
    row = one(ask(site, days((6, 2), (6, 30)))["by_vendor"], vendor="mistral")
    assert (row["status"], row["tokens"]) == ("unfinished", None)


def test_a_company_without_language_models_is_told_so(site):
    network = Network(site, "2026-07-01")
    network.add("twilio")
    site.load(COUNTED)
    report = ask(site, COUNTED)
    assert (report["detail"], report["notes"]) == ([], f"No LLM cost was found for {COUNTED}.")
    assert "twilio has no data for 2026-07-01" in ask(site, ALL)["notes"]


def test_the_sample_has_a_cache_that_does_not_pay_and_seats_that_nobody_holds(demo):
    month = Window.ending(demo.project.today, 30)
    verdicts = {row["model"]: row["verdict"] for row in ask(demo, month)["caching"]}
    assert verdicts == {"claude-haiku-4-5": "does not pay", "claude-sonnet-5": "pays", "gpt-5-mini": "pays"}
    with demo.project.reader() as reader:
        advice = savings.build(reader, demo.project, month).sections[0].rows
    assert "claude-haiku-4-5" in one(advice, kind="prompt_cache")["subject"]
    assert one(advice, kind="plan")["saving_usd"] == 12


def test_what_was_sent_to_bigquery_is_googlesql_and_bounded(built, counted):
    if not isinstance(built, BigQuerySite):
        pytest.skip("nothing is sent")
    ours = {query.sql: query for query in built.sent() if "daily_llm_cost" in query.sql}.values()
    assert {query.labels["component"] for query in ours} == {"dbt", "python"}
    analyze_sent(*ours)
    assert faults(built.sent(), built.project.settings.warehouse.maximum_bytes_billed) == set()
