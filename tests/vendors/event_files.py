"""Event files for the tests of them."""

from tests.analysis.attribution.scenario import event, jsonl, stored_events

SETTINGS = "start_date = 2026-06-01\n[events]\npath = 'events'\n"


def hourly(first, last, hours=range(6)):
    return [event(day, at=f"{hour:02}:10:00", user_id=f"u{hour}") for day in range(first, last + 1) for hour in hours]


def whole(first, last):
    return hourly(first, last, range(24))


def deliver(site, **files):
    for name, rows in files.items():
        site.write(f"events/{name}.jsonl", jsonl(rows))
    assert site.ingest() == {}
    return {day.day: events for day, events in stored_events(site).items()}
