"""A network that leads only to the stand-ins, and one small account at each vendor."""

from base64 import b64encode
from dataclasses import replace
from datetime import date
from decimal import Decimal
from json import loads

import httpx

from billing_assets.connector.delivery import to_json
from billing_assets.core.days import Window
from billing_assets.demo import datadog, openai, twilio
from billing_assets.demo.anthropic import AnthropicApi, cost_row
from billing_assets.demo.cloudflare import CloudflareApi
from billing_assets.demo.cloudflare import usage_row as cloudflare_row
from billing_assets.demo.github import GitHubApi, usage_item
from billing_assets.demo.railway import RailwayApi
from billing_assets.demo.railway import usage_row as railway_row
from billing_assets.demo.resend import ResendApi, volume_row
from billing_assets.pipeline.ingest.load import fetch_context

TOKEN = "s3cret-T0ken/with+signs"
KEY = "an0ther/secret+of-two"
BASIC = b64encode(f"{KEY}:{TOKEN}".encode()).decode()
SECRETS = (TOKEN, KEY, BASIC)
ACCOUNT = "0123456789abcdef0123456789abcdef"

SETTINGS = {
    "cloudflare": f'account_id = "{ACCOUNT}"',
    "anthropic": "",
    "github": 'organization = "acme"',
    "railway": 'workspace_id = "w-1"',
    "resend": "monthly_fee_usd = 20\nincluded_emails = 50000\noverage_usd_per_1000 = 0.90",
    "openai": "",
    "datadog": "",
    "twilio": f'account_sid = "AC{ACCOUNT}"',
}
VENDORS = list(SETTINGS)
_APIS = {
    "cloudflare": CloudflareApi,
    "anthropic": AnthropicApi,
    "github": GitHubApi,
    "railway": RailwayApi,
    "resend": ResendApi,
    "openai": openai.OpenAIApi,
    "datadog": datadog.DatadogApi,
    "twilio": twilio.TwilioApi,
}
# The variable's name does not show that it holds a secret.
_SECOND_SECRET = {"datadog": 'app_key_env = "ALSO"\n', "twilio": 'api_key_env = "ALSO"\n'}


def costing(vendor, dollars):
    """A day's rows. Resend's are a hundred emails for each dollar."""
    dollars = Decimal(dollars)
    return {
        "cloudflare": [cloudflare_row(dollars, "Workers", "Requests (first 10M are included)", "shop.example.com")],
        "anthropic": [cost_row(f"{dollars * 100:f}", "wrkspc_assistant", quantity=1000, key="apikey_assistant")],
        "github": [usage_item("actions", "Actions Linux", "api", dollars)],
        "railway": [railway_row("NETWORK_TX_GB", dollars * 20)],
        "resend": [volume_row("mail.example.com", int(dollars * 100))],
        "openai": [openai.cost_row(dollars, 1000)],
        "datadog": [datadog.charge(dollars)],
        "twilio": [twilio.charge(dollars)],
    }[vendor]


def day(month, number):
    return date(2026, month, number)


def days(first, last):
    return Window.inclusive(day(*first), day(*last))


class Network:
    """Set `interfere` to a function of the request and its honest answer, to change what comes back."""

    def __init__(self, site, start_date="2026-06-01"):
        self.site = site
        self.start_date = start_date
        self.apis, self.tables, self.exchanges = {}, {}, []
        self.interfere = lambda request, response: response
        self.memos = {}
        site.transport = httpx.MockTransport(self.answer)
        site.environ |= {"VENDOR_TOKEN": TOKEN, "ALSO": KEY}

    def add(self, vendor, name=None, settings=None, rows=None, **behaviour):
        """A source whose account costs a dollar a day, unless given other `rows`."""
        name = name or vendor
        rows = rows or (lambda day: costing(vendor, 1))
        self.apis[name] = _APIS[vendor](now=self.site.now, rows=rows, token=TOKEN, key=KEY, **behaviour)
        keys = _SECOND_SECRET.get(vendor, "") + (SETTINGS[vendor] if settings is None else settings)
        address = "" if "base_url" in keys else f'base_url = "https://{name}.test"'
        self.tables[name] = f'[sources.{name}]\ntype = "{vendor}"\ntoken_env = "VENDOR_TOKEN"\n{address}\n{keys}\n'
        self.configure()
        return self.apis[name]

    def configure(self, top=""):
        self.site.configure(f"start_date = {self.start_date}\n{top}\n{''.join(self.tables.values())}")

    def answer(self, request):
        api = self.apis[request.url.host.removesuffix(".test")]
        api.now = self.site.now
        response = api(request)
        self.exchanges.append((request, response))
        return self.interfere(request, response)

    def requests(self, ending=""):
        return [request for request, _ in self.exchanges if request.url.path.endswith(ending)]

    def rewrite(self, ending, change):
        """Edit, in place, the JSON of each reply to a path."""

        def interfere(request, response):
            if not request.url.path.endswith(ending):
                return response
            change(document := response.json())
            return httpx.Response(response.status_code, json=document)

        self.interfere = interfere

    def call(self, method, *arguments, name=None, **context):
        project = self.site.project
        source = next(each for each in project.sources if name in (None, each.name))
        with fetch_context(project) as blank:
            return getattr(source, method)(*arguments, replace(blank, memo=self.memos.get(source.name, {}), **context))

    def fetch(self, window, name=None, **context):
        """Without a warehouse, but with the memo carried from one fetch to the next."""
        name = name or next(iter(self.apis))
        delivery = self.call("fetch", window, name=name, **context)
        self.memos[name] = loads(to_json(delivery.memo or {}))
        return delivery


def stated(delivery):
    """The dollars of each day that the delivery speaks for."""
    return {part.usage_date: sum(each.amount for each in part.stated) for part in delivery.batches[0].slices}


def payloads(delivery, batch=0):
    return [loads(row["payload"]) | {"day": row["usage_date"]} for row in delivery.batches[batch].rows]
