"""Which days of a private source are staged.

Our dbt build never runs the user's code. A private source's staging model is built into a table straight after its
ingest, and recorded in `ops.built_days` under the model's name. A day counts only once its current loads are staged:
until then it is missing.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from billing_assets.connector.registry import is_private
from billing_assets.core.days import runs_of
from billing_assets.core.errors import WarehouseError
from billing_assets.pipeline.planner.dbt_files import DBT_FOLDER, digest
from billing_assets.project import Project
from billing_assets.warehouse.interface import Row, Warehouse
from billing_assets.warehouse.marks import Marks


@dataclass(frozen=True)
class Staging:
    model: str
    sources: list[str]
    loads: Mapping[date, str]
    """A fingerprint of each day's loads."""
    staged: Mapping[date, str]
    """For the days whose loads are staged, a fingerprint of all that they were staged from."""

    @property
    def unstaged(self) -> set[date]:
        return set(self.loads) - set(self.staged)


def staging_model(source_type: str) -> str:
    return f"stg_{source_type}"


def staged_columns() -> list[tuple[str, str]]:
    """The name and type of each column of a staging table."""
    import yaml

    contract = yaml.safe_load((DBT_FOLDER / "models/staging/cost_contract.yml").read_bytes())
    kinds = {column["name"]: column["data_type"] for column in contract["models"][0]["columns"]}
    # The contract spells `numeric` in Jinja, for each engine.
    return [(name, "numeric" if "'numeric'" in kind else kind) for name, kind in kinds.items()]


def is_readable(warehouse: Warehouse, model: str) -> bool:
    """Whether our build can read the model's table. If not, none of its days is staged, whatever was recorded."""
    table = f"billing_norm.{model}"
    try:
        # A table can be listed and still refuse queries. No partition is this old, so nothing is scanned.
        warehouse.query(f"select 1 from {warehouse.table(table)} where usage_date = date '2010-01-01'")
        return warehouse.columns_of(table) == staged_columns()
    except WarehouseError:
        return False


def private_models(project: Project) -> dict[str, list[str]]:
    """The staging models of the configured private sources, each with the names of its sources."""
    models = defaultdict(list)
    for source in filter(is_private, project.sources):
        models[staging_model(source.type)].append(source.name)
    return dict(models)


def read_stagings(project: Project, ledger: list[Row], recorded: Marks) -> list[Staging]:
    stagings = []
    for model, sources in private_models(project).items():
        by_day = defaultdict(list)
        for row in ledger:
            if row["source"] in sources and row["usage_date"] in project.history:
                by_day[row["usage_date"]].append(f"{row['source']} {row['sequence']}")
        loads = {day: digest(*found) for day, found in by_day.items()}
        marks = recorded[model].items()
        staged = {day: row["all_inputs"] for day, row in marks if day in loads and row["own_inputs"] == loads[day]}
        stagings.append(Staging(model, sources, loads, staged))
    return stagings


def staging_inputs(stagings: Iterable[Staging]) -> dict[str, Any]:
    """For dbt/macros/private_sources.sql."""
    tables, unstaged = [], []
    for each in stagings:
        if each.staged:
            tables.append(each.model)
        unstaged += [{"sources": each.sources, "start": run.start, "end": run.end} for run in runs_of(each.unstaged)]
    return {"private_tables": tables, "unstaged_days": unstaged}
