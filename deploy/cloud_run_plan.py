"""Reads billing.toml and prints, as shell variables, what cloud-run.sh must set up."""

import math
import re
import shlex
import sys
from pathlib import Path
from urllib.parse import urlsplit

from cloud_run_tokens import needs, unmet

from billing_assets.config.environment import read_secrets
from billing_assets.config.extensions import dbt_files, python_files
from billing_assets.connector.buckets.address import Address, is_url, split_url
from billing_assets.connector.files.listing import SHEET_SUFFIXES, find_local_files
from billing_assets.connector.source import Source
from billing_assets.core.errors import BillingError, SettingsError
from billing_assets.project import Project, load_project
from billing_assets.warehouse.tables.schema import CUSTOM_DATASET, DATASETS

_SECRET_BYTES = 64 * 1024
# With "-cron" added, the longest name that a service account may have.
_NAME_LENGTH = 25
# The most memory, in GiB, that Cloud Run allows with each number of CPUs.
_GIB_BY_CPUS = {1: 4, 2: 8, 4: 16, 6: 24, 8: 32}


def obstacles(project: Project) -> list[str]:
    settings, warehouse = project.settings, project.settings.warehouse
    found = []
    if warehouse.engine != "bigquery" or not warehouse.project or warehouse.is_emulator:
        found.append(
            'Cloud Run keeps no disk. Under [warehouse], set engine = "bigquery" and project, with no emulator.'
        )
    for source, path in local_paths(project):
        if source.type != "sheet":
            fix = "Name a bucket, or use compose.yaml."
            found.append(f"The source {source.name} reads local files, which Cloud Run won't have. {fix}")
        elif leaves_folder(path) or not find_local_files(settings, path, SHEET_SUFFIXES):
            fix = f"a bucket, or a relative path to a sheet inside the folder of {settings.file.name}"
            found.append(f"sources.{source.name}.path must name {fix}.")
    # Without the file, the tokens that are already stored stay.
    if tokens := read_secrets(settings.file.with_name(".env")):
        found += unmet(list(needs(project, live_sources(project), buckets(project))), tokens)
    if settings.landing_zone and not settings.landing_zone.startswith("gs://"):
        found.append("landing_zone is a local folder, which Cloud Run would throw away. Name a gs:// bucket.")
    for key, given in settings.extensions.model_dump(exclude_none=True).items():
        if leaves_folder(given):
            found.append(f"extensions.{key} must be a relative path inside the folder of {settings.file.name}.")
    if settings.file.stat().st_size > _SECRET_BYTES:
        found.append(f"{settings.file.name} is larger than the 64 KiB that a secret holds. Use compose.yaml.")
    if len(resource_name(project)) > _NAME_LENGTH:
        found.append("warehouse.dataset_prefix is too long to name a service account. Shorten it to 10 characters.")
    if memory_gib(project) > max(_GIB_BY_CPUS.values()):
        found.append("warehouse.memory_limit needs a larger job than Cloud Run has. Set it to 15GiB or less.")
    return found


def leaves_folder(path: str) -> bool:
    return Path(path).expanduser().is_absolute() or ".." in Path(path).parts


def live_sources(project: Project) -> list[Source]:
    return [source for source in project.sources if not source.until or source.until >= project.today]


def local_paths(project: Project) -> list[tuple[Source, str]]:
    paths = [(source, str(getattr(source, "path", None) or "")) for source in project.sources]
    return [(each, path) for each, path in paths if path and not is_url(path)]


def buckets(project: Project) -> list[Address]:
    paths = [str(value) for source in project.sources for key, value in source if key.endswith("path") and value]
    return sorted({split_url(path)[0] for path in paths if is_url(path)}, key=str)


def memory_gib(project: Project) -> int:
    """A job's disk is its memory. So: DuckDB's limit, as much again for its files, and 1 GiB for Python and dbt."""
    return math.ceil(2 * project.settings.warehouse.memory_limit_bytes / 2**30) + 1


def scratch_mib(project: Project) -> int:
    """The files' share of that. Past it, one source fails and says why, where otherwise the job would be ended."""
    return (memory_gib(project) - 1) * 1024 - project.settings.warehouse.memory_limit_bytes // 2**20


def resource_name(project: Project) -> str:
    """Each dataset prefix gets its own jobs, so that deploying a sandbox never replaces production."""
    return "-".join(["billing-assets", *re.findall("[a-z0-9]+", project.settings.warehouse.dataset_prefix.lower())])


def carried_files(project: Project) -> list[str]:
    """Relative to the settings. Only code and sheets are named, so that no token can reach the image."""
    settings, given = project.settings, project.settings.extensions
    found = [Path(given.dbt or "", name) for name in dbt_files(settings)]
    found += [Path(given.python or "").parent / name for name in python_files(settings)]
    sheets = [file for _, path in local_paths(project) for file in find_local_files(settings, path, SHEET_SUFFIXES)]
    return [*map(str, found), *(file.name for file in sheets)]


def variables(project: Project) -> dict[str, str | list[str]]:
    settings, warehouse = project.settings, project.settings.warehouse
    tables = {table for source in project.sources if (table := getattr(source, "table", None))}
    job_sources = [source for source in project.sources if source.role == "queries"]
    custom = [CUSTOM_DATASET] if settings.extensions.dbt else []
    return {
        "name": resource_name(project),
        "project": warehouse.project or "",
        "location": warehouse.location,
        "datasets": [warehouse.dataset_prefix + dataset for dataset in (*DATASETS, *custom)],
        "source_tables": sorted("{}:{}.{}".format(*table.rsplit(".", 2)) for table in tables),
        "watched_projects": sorted({each for source in job_sources for each in getattr(source, "projects", ())}),
        "source_buckets": [each.bucket for each in buckets(project) if each.scheme == "gs"],
        "needs_tokens": "yes" if any(needs(project, live_sources(project), buckets(project))) else "",
        "scratch": f"{scratch_mib(project)}Mi" if buckets(project) else "",
        "bucket": urlsplit(settings.landing_zone or "").netloc,
        "memory": f"{memory_gib(project)}Gi",
        "cpus": str(min(cpus for cpus, most in _GIB_BY_CPUS.items() if memory_gib(project) <= most)),
        "full_cron": settings.ingest_cron,
        "light_cron": settings.schedules.queries,
        "light_source": job_sources[0].name if job_sources else "",
        "carried_files": carried_files(project),
    }


def main() -> None:
    try:
        project = load_project(Path(sys.argv[1]))
        if found := obstacles(project):
            raise SettingsError("\n".join(found))
        plan = variables(project)
    except BillingError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    for name, value in plan.items():
        print(f"{name}=({shlex.join(value)})" if isinstance(value, list) else f"{name}={shlex.quote(value)}")


if __name__ == "__main__":
    main()
