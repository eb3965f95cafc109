"""Deliveries, restatements, failures and rule changes in any order, against a model that is one dictionary."""

from collections import Counter
from contextlib import ExitStack
from datetime import date
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import httpx
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import WarehouseError
from billing_assets.warehouse.duckdb.store import DuckDbWarehouse
from tests.harness import Site
from tests.unpublished import publishing_put_off

DAYS = Window.inclusive(date(2026, 7, 12), date(2026, 7, 17))
MODELS = ("opus", "haiku")
SETTINGS = f"start_date = {DAYS.start}\n[sources.anthropic]\n"


class Pipeline(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        folder = Path(self.cleanup.enter_context(TemporaryDirectory()))
        self.cleanup.enter_context(publishing_put_off(folder))
        self.site = Site(folder, lean=True).configure(SETTINGS)
        self.site.environ = {"ANTHROPIC_ADMIN_API_KEY": "sk-ant-admin-test"}
        self.site.transport = httpx.MockTransport(self.answer)
        self.is_down = False
        self.at_vendor = {(day, "opus"): 1000 for day in DAYS}
        self.loaded = {}
        self.app_of_opus = "unattributed"

    def answer(self, request):
        if self.is_down:
            return httpx.Response(500)
        if request.url.path.endswith("/workspaces"):
            return httpx.Response(200, json={"data": [], "has_more": False})
        first, end = (date.fromisoformat(request.url.params[key][:10]) for key in ("starting_at", "ending_at"))
        buckets = [
            {
                "starting_at": f"{day}T00:00:00Z",
                "ending_at": f"{day + DAY}T00:00:00Z",
                "results": [
                    {"amount": str(cents), "currency": "USD", "model": model, "description": model}
                    for (charged, model), cents in self.at_vendor.items()
                    if charged == day and cents and request.url.path.endswith("/cost_report")
                ],
            }
            for day in Window(first, end)
        ]
        return httpx.Response(200, json={"data": buckets, "has_more": False, "next_page": None})

    # Few amounts, so that a day often returns to one that it had before.
    @rule(day=st.sampled_from(list(DAYS)), model=st.sampled_from(MODELS), cents=st.sampled_from([0, 800, 1000]))
    def vendor_restates(self, day, model, cents):
        self.at_vendor[day, model] = cents

    @rule()
    def ingest(self):
        self.site.now += DAY / 24
        assert self.site.ingest() == {}
        self.loaded = dict(self.at_vendor)

    @rule()
    def ingest_during_an_outage(self):
        with mock.patch.object(self, "is_down", True):
            assert "anthropic" in self.site.ingest()

    @rule()
    def ingest_that_cannot_commit(self):
        append = DuckDbWarehouse.append

        def refuse_ledger(warehouse, table, rows):
            if table.name == "ops.load_ledger":
                raise WarehouseError("disk full")
            append(warehouse, table, rows)

        with mock.patch.object(DuckDbWarehouse, "append", refuse_ledger):
            assert "anthropic" in self.site.ingest()

    @rule(app=st.sampled_from(["web", "api"]))
    def change_the_rule(self, app):
        self.app_of_opus = app
        self.site.configure(
            f"{SETTINGS}[[rules]]\nname = 'r'\nmatch.labels.model = 'opus'\nset = {{ env = 'prod', app = '{app}' }}"
        )

    @rule()
    def build(self):
        self.site.build()
        expected = Counter()
        for (day, model), cents in self.loaded.items():
            expected[day, self.app_of_opus if model == "opus" else "unattributed"] += Decimal(cents) / 100
        rows = self.site.rows("billing_marts.daily_cost_by_app_env_vendor", "usage_date, app, cost_usd")
        assert {(row["usage_date"], row["app"]): row["cost_usd"] for row in rows} == +expected

    @invariant()
    def snapshots_hold_what_was_last_committed(self):
        assert self.site.total("billing_app.billing_snapshots") * 100 == sum(self.loaded.values())

    def teardown(self):
        self.cleanup.close()


@pytest.mark.slow
def test_any_history_ends_in_the_tables_that_the_model_predicts():
    budget = settings(
        max_examples=4, stateful_step_count=30, phases=[Phase.generate], suppress_health_check=HealthCheck
    )
    run_state_machine_as_test(Pipeline, settings=budget)
