"""Trying everything that a run depends on, cheaply and without storing any cost."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from billing_assets.alerts.channels import configured_channels
from billing_assets.analysis.completeness.days import source_days
from billing_assets.analysis.costless_metrics import AMOUNTS, describe_costless
from billing_assets.analysis.duplicates.advice import advise
from billing_assets.analysis.duplicates.charges import may_overlap
from billing_assets.analysis.duplicates.record import record_duplicates
from billing_assets.checks.credits import unknown_vendors
from billing_assets.checks.extensions import LoadSteps, extension_probes
from billing_assets.connector.source import Source
from billing_assets.core.atomic import draft_in
from billing_assets.core.errors import WarehouseError
from billing_assets.core.text import counted
from billing_assets.pipeline.build.dbt_command import Dbt
from billing_assets.pipeline.ingest.ledger import read_memo
from billing_assets.pipeline.ingest.load import fetch_context
from billing_assets.pipeline.run_log import describe, failing_sources
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.duckdb.published import is_damaged, published_folder
from billing_assets.warehouse.tables.loads import LOAD_LEDGER

_SPARE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    status: Literal["ok", "note", "FAILED"]
    detail: str


def examine(project: Project, load_steps: LoadSteps = lambda project: ()) -> Iterator[Diagnosis]:
    settings = project.settings
    held = f"{counted(len(project.sources), 'source')}, {counted(len(settings.rules), 'rule')}"
    yield Diagnosis("settings", "ok", f"{settings.file}: {held}")
    if not project.sources:
        yield Diagnosis("sources", "note", f"none is configured; add one to {settings.file.name}")
    yield _attempt(project, "disk", partial(_probe_disk, project))
    # Before the warehouse is tried, since taking its lock repairs the published copy.
    yield _attempt(project, "caches", partial(_probe_caches, project))
    yield (warehouse := _attempt(project, "warehouse", partial(_probe_warehouse, project)))
    advisers = [
        ("duplicates", _probe_duplicates, may_overlap(project.sources)),
        ("credits", _probe_grants, settings.credits),
        ("unit metrics", _probe_metrics, settings.unit_metrics),
    ]
    for subject, adviser, applies in advisers:
        if warehouse.status == "ok" and applies:
            found = _attempt(project, subject, partial(adviser, project))
            if found.detail:
                yield replace(found, status="note") if found.status == "ok" else found
    memos, failing = _read_past_runs(project) if warehouse.status == "ok" else ({}, {})
    for source in project.sources:
        found = _attempt(project, source.name, partial(_probe_source, project, source, memos.get(source.name, {})))
        if found.status == "ok" and source.name in failing:  # a probe tries less than a run does
            found = Diagnosis(source.name, "note", f"{found.detail}. But its last run failed: {failing[source.name]}")
        yield found
    for subject, probe in extension_probes(project, load_steps):
        yield _attempt(project, subject, probe)
    yield from probe_channels(project)


def probe_channels(project: Project) -> list[Diagnosis]:
    """Posts no message."""
    channels = [channel for channel in configured_channels(project) if channel.is_default or channel.matches]
    found = [_attempt(project, channel.name, channel.probe) for channel in channels]
    fix = f"set {project.settings.alerts.slack.webhook_env} or add [alerts.email]"
    if not channels:
        return [Diagnosis("alerts", "note", f"no channel is set up, so alerts are only logged; {fix}")]
    if not any(channel.is_default for channel in channels):
        effect = "failed runs and other alerts that match no route are only logged, and no weekly summary is sent"
        found.append(Diagnosis("alerts", "note", f"there is no default channel, so {effect}; {fix} with `to`"))
    return found


def _attempt(project: Project, subject: str, probe: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(subject, "ok", probe())
    except Exception as error:
        return Diagnosis(subject, "FAILED", describe(error, project))


def _probe_disk(project: Project) -> str:
    """Opening a database needs no space, so only writing shows that the disk is full."""
    settings = project.settings
    folders = {settings.state_folder}
    if settings.warehouse.engine == "duckdb":
        folders.add(settings.duckdb_path.parent)
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with draft_in(folder) as draft:
                draft.write_bytes(bytes(_SPARE_BYTES))
        except OSError as error:
            fix = "Free some space, or check its permissions."
            raise WarehouseError(f"Cannot write in {folder}: {error.strerror}. {fix}") from None
    return f"{' and '.join(sorted(map(str, folders)))} can be written"


def _probe_caches(project: Project) -> str:
    """Repairs what it finds, so that `ok` holds when it is said."""
    repaired = []
    published = published_folder(project.settings)
    if project.settings.warehouse.engine == "duckdb" and is_damaged(published):
        with project.warehouse():
            repaired.append(f"the copy that reports read ({published})")
    if (dbt := Dbt(project)).is_cache_damaged:
        repaired.append(f"dbt's manifest ({dbt.manifest()})")
    return f"damaged or out of date, and now written again: {'; '.join(repaired)}" if repaired else "none is damaged"


def _probe_warehouse(project: Project) -> str:
    with project.warehouse() as warehouse:
        rows = warehouse.query(f"select distinct source from {warehouse.table(LOAD_LEDGER)}")
    settings = project.settings
    where = settings.duckdb_path if settings.warehouse.engine == "duckdb" else project.bigquery_client.project
    found = f"{settings.warehouse.engine} at {where} can be read and written"
    if dropped := sorted({row["source"] for row in rows} - {source.name for source in project.sources}):
        found += (
            f". It holds loads of {', '.join(dropped)}, which the settings no longer name, so totals leave them out. "
            "To keep a retired source's history, keep its table and set `until`"
        )
    return found


def _probe_duplicates(project: Project) -> str:
    """Goes by what is stored, so it has nothing to say before the first run."""
    with project.warehouse() as warehouse:
        return " ".join(map(str, advise(record_duplicates(project, warehouse))))


def _probe_grants(project: Project) -> str:
    with project.warehouse(will_write=False) as warehouse:
        return "; ".join(unknown_vendors(project, warehouse))


def _probe_metrics(project: Project) -> str:
    """Goes by what was last built, so it has nothing to say before the first run."""
    mart, history = "billing_marts.daily_unit_costs", project.history
    with project.warehouse(will_write=False) as warehouse:
        if mart not in warehouse.existing_tables():
            return ""
        rows = warehouse.query(
            f"select metric, cost_status, {', '.join(AMOUNTS)} "
            f"from {warehouse.table(mart, history)} where {within('usage_date', history)}"
        )
        days = source_days(warehouse, project, history)
    return " ".join(describe_costless(project.settings.unit_metrics, rows, days, history))


def _read_past_runs(project: Project) -> tuple[Mapping[str, Mapping[str, Any]], dict[str, str]]:
    """Each source's memo, which spares a probe the rows that a run has checked, and the errors of those that fail."""
    with project.warehouse(will_write=False) as warehouse:
        memos = {source.name: read_memo(warehouse, source.name)[0] for source in project.sources}
        return memos, failing_sources(warehouse, project.clock())


def _probe_source(project: Project, source: Source, memo: Mapping[str, Any]) -> str:
    if source.is_retired(project.today):
        return f"retired after {source.until}; its stored history still counts"
    project.before_fetch(source)
    with fetch_context(project) as context:
        found = source.probe(replace(context, memo=memo)).rstrip(".")
    wanted = source.lifetime(project.settings.start_date, project.today).start
    earliest = source.history_start(project.today)
    return found if earliest <= wanted else f"{found}. Its history starts on {earliest}; earlier days cannot be fetched"
