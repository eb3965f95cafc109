"""Our requests and the stand-ins' replies, against schemas taken from the vendors' own SDKs and specifications."""

import json
import re
from dataclasses import replace

import httpx
import pytest
from graphql import build_schema, graphql_sync
from jsonschema import Draft202012Validator

from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.demo.cloudflare import subscription
from billing_assets.demo.resend import volume_row
from billing_assets.pipeline.ingest.load import fetch_context
from tests.harness import DEMO_NOW
from tests.vendors.api.network import VENDORS, days

WINDOW = days((6, 25), (7, 20))
NOT_IN_THE_SCHEMAS = r".*/cost-centers|/(orgs|users)/[^/]+|/v1/organizations/(api_keys|analytics/usage)"


def conforms(value, schema):
    Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(value)


def typed_query(request, schema):
    def convert(name):
        values, kind = request.url.params.get_list(name), schema["properties"].get(name, {}).get("type")
        if kind == "array":
            return [part for value in values for part in value.split(",")]
        [value] = values
        return json.loads(value) if kind in ("integer", "boolean") else value

    return {name: convert(name) for name in request.url.params}


def rest_schemas(folder, vendor):
    if vendor != "cloudflare":
        document = json.loads((folder / f"{vendor}.json").read_text())
        return document["operations"], document.get("error", {})
    document = json.loads((folder / "cloudflare.schema.json").read_text())

    def resolve(pointer):
        return document["$defs"][pointer.rpartition("/")[2]] | {"$defs": document["$defs"]}

    operations = {
        name.replace(" ", " /client/v4"): {"query": resolve(each["query"]), "response": resolve(each["reply"])}
        for name, each in document["x-operations"].items()
    }
    return operations, resolve("/ErrorReply")


def check(reference, vendor, exchanges):
    assert exchanges
    folder = reference / "vendors/schemas"
    if vendor == "railway":
        schema = build_schema((folder / "railway.graphql").read_text())
        for request, response in exchanges:
            # Running our query over the stand-in's data validates both, and must give that data back unchanged.
            body, data = json.loads(request.content), response.json()["data"]
            result = graphql_sync(schema, body["query"], data, variable_values=body["variables"])
            assert (result.errors, result.data) == (None, data)
        return
    operations, error = rest_schemas(folder, vendor)
    for request, response in exchanges:
        if re.fullmatch(NOT_IN_THE_SCHEMAS, request.url.path):
            continue
        # Twilio's records for a whole range have the parameters and the shape of its daily ones.
        asked = f"{request.method} {request.url.path}".replace("/Records.json", "/Records/Daily.json")
        [operation] = [each for name, each in operations.items() if re.fullmatch(re.sub("{.*?}", "[^/]+", name), asked)]
        conforms(typed_query(request, operation["query"]), operation["query"])
        assert operation.get("required_headers", {}).items() <= dict(request.headers).items()
        conforms(response.json(), operation["response"] if response.status_code == 200 else error)


@pytest.mark.parametrize(
    ("vendor", "settings", "behaviour"),
    [
        ("cloudflare", None, {"subscriptions": [subscription(f"s{n}", n, WINDOW, "a.test") for n in range(25)]}),
        ("anthropic", None, {"largest_page": 2}),
        ("anthropic", 'endpoint = "analytics"', {"largest_page": 9}),
        ("github", None, {}),
        ("github", 'user = "me"', {}),
        ("github", 'enterprise = "big"', {"cost_centers": {"c-1": "Research"}}),
        ("railway", None, {"page_size": 1, "projects": ["shop", "blog"]}),
        ("railway", None, {"commitment_cents": 200_000, "agent_cents": lambda day: 5}),
        ("openai", None, {"largest_page": 1, "projects": {"proj_a": "a", "proj_search": "search"}}),
        ("datadog", None, {}),
        ("twilio", None, {"largest_page": 20}),
        ("resend", None, {}),
        ("resend", None, {"rows": lambda day: [volume_row("a.test", 5), volume_row("a.test", 9, "News")]}),
    ],
)
def test_every_call_and_reply_fits_the_vendors_schema(reference, network, vendor, settings, behaviour):
    api = network.add(vendor, settings=settings, **behaviour)
    network.fetch(WINDOW)
    network.call("vendor_figures", WINDOW)
    network.call("probe")
    if vendor != "railway":
        api.token = "another"
        with pytest.raises(SourceError):
            network.call("probe")
    check(reference, vendor, network.exchanges)


@pytest.mark.parametrize("vendor", VENDORS)
def test_the_sample_companys_data_fits_it_too(reference, site, vendor):
    site.now = DEMO_NOW
    project, exchanges = site.configure("demo = true").project, []

    def record(request):
        exchanges.append((request, project.make_transport().handle_request(request)))
        return exchanges[-1][1]

    [source] = [each for each in project.sources if each.name == vendor]
    with fetch_context(project) as context:
        source.fetch(Window.ending(project.today, 5), replace(context, transport=httpx.MockTransport(record)))
    check(reference, vendor, exchanges)
