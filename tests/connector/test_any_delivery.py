"""Each provider's real layout, copied in any order, against a model that is a list of what was delivered.

A day's total is either one that the provider really stated, no older than its last whole delivery, or not final.
"""

import gzip
import json
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from billing_assets.core.days import DAY, Window
from tests.connector.exports import FOCUS, GCP, as_csv, as_jsonl, focus_row, gcp_row, june, loaded, proven_days
from tests.connector.providers import aws, azure, oci
from tests.harness import Site
from tests.unpublished import publishing_put_off

MACHINES = "abc"
FIRST_DAY = 26  # so that most histories cross into July


class Export:
    """The provider's side: what it has billed so far, and the deliveries that said so."""

    def __init__(self, name, layout):
        self.name, self.layout = name, layout
        self.charges = {}
        self.deliveries = []
        self.is_stopped = False

    def deliver(self, today, now, random):
        for day in range(FIRST_DAY, today):
            for machine in MACHINES:
                if (day, machine) not in self.charges or (self.layout in RESTATING and random.random() < 0.1):
                    self.charges[day, machine] = random.choice([8, 9, 10])
        if self.layout in WITH_MANIFEST and random.random() < 0.5:
            self.charges[random.randrange(FIRST_DAY, today), "a"] = None  # withdrawn
        self.deliveries += (
            self.restatements(today, now, random) if self.layout in RESTATING else self.increment(now, random)
        )

    def restatements(self, today, now, random):
        for month in Window(june(FIRST_DAY), june(today)).by_month():
            charges = {key: cost for key, cost in self.charges.items() if cost and june(key[0]) in month}
            rows = [self.row(focus_row, *key, cost) for key, cost in charges.items()]
            random.shuffle(rows)
            files = RESTATING[self.layout]([rows[::2], rows[1::2]], now, month, self.name)
            yield Delivery(files, charges, Window.month_of(month.start))

    def increment(self, now, random):
        sent = {key for each in self.deliveries for key in each.charges}
        charges = {key: cost for key, cost in self.charges.items() if key not in sent}
        if self.layout == "oci":
            files = oci([self.row(focus_row, *key, cost) for key, cost in charges.items()], now)
            files = {f"{self.name}/{name}": content for name, content in files.items()}
        else:
            # An extract may repeat earlier rows, which keep their export time.
            keys = sorted(self.charges if random.random() < 0.5 else charges)
            rows = [self.row(gcp_row, *key, self.charges[key]) for key in keys]
            files = {f"{self.name}/{now:%m%d}.jsonl.gz": gzip.compress(as_jsonl(rows).encode())}
        return [Delivery(files, charges, None)]

    def row(self, make, day, machine, cost):
        if make is gcp_row:
            return gcp_row(day, cost, billing_account_id=self.name, resource={"name": machine})
        account = {"BillingAccountId": self.name} if self.layout == "oci" else {}
        return focus_row(day, cost, SubAccountId=self.name, ResourceId=machine, **account)

    def possible_totals(self, day):
        """Since its last whole delivery, the provider may have stated the day again."""
        stating = [each for each in self.deliveries if each.period is None or june(day) in each.period]
        if self.layout not in RESTATING:
            return {sum(each.cost(day) for each in stating)}
        whole = max((n for n, each in enumerate(stating) if each.was_whole), default=0)
        return {each.cost(day) for each in stating[whole:] if any(key[0] >= day for key in each.charges)}


class Delivery:
    def __init__(self, files, charges, period):
        self.files, self.charges, self.period = files, charges, period
        self.waiting = list(files)
        self.was_whole = False

    def cost(self, day):
        return sum(cost for key, cost in self.charges.items() if key[0] == day)


def download(parts, now, month, name, folder=""):
    rows = sorted(parts[0] + parts[1], key=lambda row: (row["ChargePeriodStart"], row["ResourceId"]))
    return {f"{name}/{now:{folder or 'latest'}}/{month.start:%Y-%m}.csv": as_csv(rows)}


RESTATING = {
    "aws, create new": lambda parts, now, month, name: aws(parts, now, False, month.start, name),
    "aws, overwrite": lambda parts, now, month, name: aws(parts, now, True, month.start, name),
    "azure": lambda parts, now, month, name: azure(parts, now, month, name),
    "one file, overwritten": download,
    "one file, new folders": lambda *given: download(*given, "%m%d"),
}
WITH_MANIFEST = list(RESTATING)[:3]


class Copying(RuleBasedStateMachine):
    def __init__(self, layout):
        super().__init__()
        self.cleanup = ExitStack()
        folder = Path(self.cleanup.enter_context(TemporaryDirectory()))
        self.cleanup.enter_context(publishing_put_off(folder))
        self.today = FIRST_DAY + 3
        self.site = Site(folder, datetime(2026, 6, self.today, 9, tzinfo=UTC))
        self.site.configure((GCP if layout == "google" else FOCUS).replace("06-01", f"06-{FIRST_DAY}"))
        self.exports = [Export(name, layout) for name in ("shop", "batch")]
        self.story = [layout]
        self.providers_deliver(0, 0)
        self.copy_everything()

    @rule(seed=st.integers(0, 999), days=st.integers(1, 3))
    def providers_deliver(self, seed, days):
        self.today += days
        self.site.now += days * DAY
        self.story.append(f"day {self.today}")
        for export in self.exports:
            if not export.is_stopped:
                if export.layout == "aws, overwrite":
                    self.copy(export.deliveries)  # the bucket no longer has what was not copied
                export.deliver(self.today, self.site.now, Random(f"{seed} {export.name}"))

    @rule(seed=st.integers(0, 999))
    def copy_some_files(self, seed):
        random = Random(seed)
        for delivery in self.deliveries():
            for name in random.sample(delivery.waiting, random.randint(0, len(delivery.waiting))):
                self.write(delivery, name)
        self.check()

    @rule()
    def copy_everything(self):
        self.copy(self.deliveries())
        self.check()

    @rule(seed=st.integers(0, 999))
    def copy_an_old_run_back(self, seed):
        self.copy_everything()
        old = Random(seed).choice(self.deliveries())
        for name in old.files:
            self.write(old, name)
        self.check()

    @precondition(lambda self: not self.exports[1].is_stopped and self.today > FIRST_DAY + 4)
    @rule()
    def an_export_stops(self):
        self.exports[1].is_stopped = True
        self.story.append("batch stops")

    def deliveries(self):
        return [each for export in self.exports for each in export.deliveries]

    def copy(self, deliveries):
        for delivery in deliveries:
            for name in list(delivery.waiting):
                self.write(delivery, name)

    def write(self, delivery, name):
        self.site.now += timedelta(seconds=1)
        self.site.write(f"in/{name}", delivery.files[name])
        self.story.append(f"{self.deliveries().index(delivery)}: {name}")
        if name in delivery.waiting:
            # A newer file of the same name is never overwritten by one that was still on its way.
            for other in self.deliveries()[: self.deliveries().index(delivery) + 1]:
                other.waiting = [each for each in other.waiting if each != name]

    def check(self):
        totals, days = loaded(self.site), proven_days(self.site)
        self.story.append("ingest")
        for each in self.deliveries():
            on_disk = {name: self.site.folder / "in" / name for name in each.files}
            each.was_whole |= all(
                path.exists() and path.read_bytes() == as_bytes(each.files[name]) for name, path in on_disk.items()
            )
        for day in (day for day, is_final in days.items() if is_final):
            shop, batch = (export.possible_totals(day) for export in self.exports)
            assert totals[day] in {one + other for one in shop for other in batch}, json.dumps(
                [day, self.story], indent=1
            )
        if all(export.deliveries[-1].was_whole and not export.is_stopped for export in self.exports) and not any(
            each.waiting for each in self.deliveries()
        ):
            expected = Counter()
            for export in self.exports:
                for (day, _), cost in export.charges.items():
                    expected[day] += cost or 0
            assert {day: totals[day] for day in expected} == expected, json.dumps(self.story, indent=1)
            assert all(days.get(day) for day in range(FIRST_DAY, self.today - 3)), json.dumps(
                [days, self.story], indent=1
            )

    def teardown(self):
        self.cleanup.close()


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@pytest.mark.slow
@pytest.mark.parametrize("layout", [*RESTATING, "oci", "google"])
def test_a_total_is_right_or_visibly_not_complete_and_right_once_all_is_copied(layout):
    budget = settings(
        max_examples=3, stateful_step_count=14, phases=[Phase.generate], suppress_health_check=HealthCheck
    )
    run_state_machine_as_test(lambda: Copying(layout), settings=budget)
