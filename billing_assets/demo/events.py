"""The sample company's product events, a file a day. Merchants and users are numbers, and differ widely in size."""

import json
import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from billing_assets.core.days import DAY, midnight
from billing_assets.demo.company import Company

_MERCHANTS = [f"merchant-{number:03}" for number in range(1, 41)]
_SIZES = [1 / rank for rank in range(1, len(_MERCHANTS) + 1)]
_USERS_PER_MERCHANT = 25
# The assistant's spike is a retry loop, so its messages follow ordinary traffic.
_ON_A_WEEKDAY = {
    ("consumer.page_viewed", "web"): 150,
    ("consumer.cart_updated", "web"): 50,
    ("consumer.order_placed", "api"): 40,
    ("merchant.signed_in", "web"): 25,
    ("merchant.catalog_synced", "api"): 45,
    ("assistant.message", "assistant"): 130,
}


def write_files(folder: Path, company: Company) -> None:
    (folder / "events").mkdir(parents=True, exist_ok=True)
    for day in company.days:
        file = folder / "events" / f"{day}.jsonl"
        text = "".join(sorted(f"{json.dumps(event)}\n" for event in _events(company, day)))
        if text and (not file.exists() or file.read_text() != text):
            file.write_text(text)


def _events(company: Company, day: date) -> Iterator[dict[str, str | None]]:
    """The whole day is drawn, then cut at the present, so that an event never changes once written."""
    chance, whole_day = random.Random(f"events {day}"), replace(company, now=midnight(day + DAY))
    seconds_passed = company.elapsed(day) * 86_400
    for (event_type, app), usual in _ON_A_WEEKDAY.items():
        for merchant in chance.choices(_MERCHANTS, _SIZES, k=round(usual * whole_day.traffic(day, event_type))):
            second, user = chance.randrange(86_400), chance.randrange(_USERS_PER_MERCHANT)
            if second < seconds_passed:
                yield {
                    "event_timestamp": f"{midnight(day) + timedelta(seconds=second):%Y-%m-%dT%H:%M:%SZ}",
                    "event_type": event_type,
                    "app": app,
                    "merchant_id": merchant,
                    "user_id": f"user-{merchant[-3:]}{user:02}" if event_type.startswith("consumer.") else None,
                }
