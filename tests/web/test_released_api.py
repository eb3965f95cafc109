"""Replies are derived from report columns, so a change to a report could otherwise break the API's clients."""

from pathlib import Path

from fastapi import FastAPI

from billing_assets.web.api.routes import router
from billing_assets.web.reference import describe_routes
from tests.web.serving import API


def test_every_released_field_is_still_sent_with_its_type():
    app = FastAPI()
    app.include_router(router)
    served = {
        f"{route['path'].removeprefix(API)} {field['name']}: {field['type']}"
        for route in describe_routes(app.openapi())
        for field in route["fields"]
    }
    released = Path(__file__).with_name("released_fields.txt").read_text().splitlines()
    assert [field for field in released if field not in served] == []
