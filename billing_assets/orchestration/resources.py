"""Handing the project to ops and sensors."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from billing_assets.orchestration.failures import explained_failures
from billing_assets.project import Project

Load = Callable[[], Project]


@contextmanager
def connected(load: Load) -> Iterator[Project]:
    """Settings are read anew each time, so that a long-lived sensor and the runs that it starts agree."""
    project = load()
    settings = project.settings.warehouse
    # dagster-gcp's resource takes no endpoint and always looks up credentials.
    if settings.engine == "duckdb" or settings.api_endpoint:
        yield project
        return
    from dagster_gcp import BigQueryResource

    from billing_assets.warehouse.bigquery.reader import explained

    with ExitStack() as stack:
        with explained(settings):
            resource = BigQueryResource(project=settings.project, location=settings.location)
            project.bigquery_client = stack.enter_context(resource.get_client())
        yield project


@contextmanager
def step(load: Load) -> Iterator[Project]:
    """For the body of an op."""
    with explained_failures(), connected(load) as project:
        yield project
