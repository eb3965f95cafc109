"""Reads billing.toml and prints, as shell variables, what cloud-run.sh must set up."""

import math
import re
import shlex
import sys
from pathlib import Path
from urllib.parse import urlsplit

from billing_assets.config.extensions import dbt_files, python_files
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
    for source in project.sources:
        if getattr(source, "path", None):
            found.append(f"The source {source.name} reads local files, which Cloud Run won't have. Use compose.yaml.")
    if settings.landing_zone and not settings.landing_zone.startswith("gs://"):
        found.append("landing_zone is a local folder, which Cloud Run would throw away. Name a gs:// bucket.")
    for key, given in settings.extensions.model_dump(exclude_none=True).items():
        if Path(given).expanduser().is_absolute() or ".." in Path(given).parts:
            found.append(f"extensions.{key} must be a relative path inside the folder of {settings.file.name}.")
    if settings.file.stat().st_size > _SECRET_BYTES:
        found.append(f"{settings.file.name} is larger than the 64 KiB that a secret holds. Use compose.yaml.")
    if len(resource_name(project)) > _NAME_LENGTH:
        found.append("warehouse.dataset_prefix is too long to name a service account. Shorten it to 10 characters.")
    if memory_gib(project) > max(_GIB_BY_CPUS.values()):
        found.append("warehouse.memory_limit needs a larger job than Cloud Run has. Set it to 15GiB or less.")
    return found


def memory_gib(project: Project) -> int:
    """A job's disk is its memory. So: DuckDB's limit, as much again for its files, and 1 GiB for Python and dbt."""
    return math.ceil(2 * project.settings.warehouse.memory_limit_bytes / 2**30) + 1


def resource_name(project: Project) -> str:
    """Each dataset prefix gets its own jobs, so that deploying a sandbox never replaces production."""
    return "-".join(["billing-assets", *re.findall("[a-z0-9]+", project.settings.warehouse.dataset_prefix.lower())])


def extension_files(project: Project) -> list[str]:
    """Relative to the settings. Only code is named, so that no token can reach the image."""
    settings, given = project.settings, project.settings.extensions
    found = [Path(given.dbt or "", name) for name in dbt_files(settings)]
    found += [Path(given.python or "").parent / name for name in python_files(settings)]
    return list(map(str, found))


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
        "bucket": urlsplit(settings.landing_zone or "").netloc,
        "memory": f"{memory_gib(project)}Gi",
        "cpus": str(min(cpus for cpus, most in _GIB_BY_CPUS.items() if memory_gib(project) <= most)),
        "full_cron": settings.ingest_cron,
        "light_cron": settings.schedules.queries,
        "light_source": job_sources[0].name if job_sources else "",
        "extension_files": extension_files(project),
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
