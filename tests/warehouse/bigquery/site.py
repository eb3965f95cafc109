"""An installation whose warehouse is the emulator."""

import json
from uuid import uuid4

from tests.harness import Site
from tests.warehouse.bigquery.tools import Query, analyze_sent, emulator

PROJECT = "test-project"


class BigQuerySite(Site):
    """Has datasets of its own. `configure` adds the `[warehouse]` table, from `self.warehouse`."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.prefix = f"t{uuid4().hex[:8]}_"
        self.warehouse = {"engine": "bigquery", "dataset_prefix": self.prefix, **self._connection()}

    def _connection(self) -> dict:
        self._since = emulator().mark()
        return {"project": PROJECT, "api_endpoint": emulator().url}

    def configure(self, toml: str) -> "BigQuerySite":
        keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in self.warehouse.items())
        super().configure(f"{toml}\n[warehouse]\n{keys}")
        return self

    def sent(self) -> list[Query]:
        """Every query that the emulator has had since this site was made, from Python and from dbt."""
        return emulator().queries(self._since)

    def analyze_sent(self, extra_tables: dict | None = None) -> None:
        """The emulator runs SQL that BigQuery would refuse. This raises on the first such statement."""
        analyze_sent(*{query.sql: query for query in self.sent()}.values(), extra_tables=extra_tables)
